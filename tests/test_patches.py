"""The patches of PyTorch: which copies count as asked for, and what must keep working round the wrappers."""

import ast
import copy
import functools
import inspect
import operator
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

import opdispatch as od
from opdispatch.npu.compat import patches
from opdispatch.reports import syntax


def hidden_copies(code):
    """The hidden copies of a function of a transposed device tensor."""
    with od.check("910b") as report:
        code(torch.ones(2, 3, 4).npu().transpose(0, 1))
    return [finding for finding in report.findings if finding.kind == "hidden_copy"]


def by_alias(x):
    f = x.contiguous
    return f()


def by_assignment(x):
    x[0] = x[1]
    x[1:] = torch.ones(2, 2, 4, device="npu")


def under_autocast(x):
    with torch.autocast("npu"):
        return torch.ones(2, 2).npu() @ torch.ones(2, 2).npu()


def under_default_device(x):
    with torch.device("npu"):
        return x.contiguous(), torch.as_tensor(x, dtype=torch.half)


def recomputed_in_backward(x):
    y = checkpoint(lambda x: x.contiguous().exp(), x.requires_grad_(), use_reentrant=False)
    torch.autograd.grad(y, x, torch.ones_like(y))


class Plain(torch.Tensor):
    pass


class Reshaping(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return super().__torch_function__(torch.reshape, types, (args[0], (-1,)))


def after_a_failed_request(x):
    with pytest.raises(TypeError):
        x.contiguous(1, 2)
    return x.reshape(-1)


ASKED = {
    "alias": by_alias,
    "unbound": lambda x: torch.Tensor.to(x, torch.half),
    "starred": lambda x: x.to(*[torch.half], **{"copy": True}),
    "getattr": lambda x: [getattr(x, name)() for name in ("half", "long", "bool", "clone", "contiguous")],
    "map": lambda x: list(map(torch.Tensor.int, [x, x])),
    "partial": lambda x: functools.partial(x.type_as, x.half())(),
    "methodcaller": lambda x: operator.methodcaller("copy_", x.clone())(x),
    "assignment": by_assignment,
    "setitem": lambda x: operator.setitem(x, 0, x[1]),
    "function": lambda x: [make(x, dtype=torch.half) for make in (torch.as_tensor, torch.asarray)],
    "deepcopy": copy.deepcopy,
    "autocast": under_autocast,
    "mode": under_default_device,
    "subclass": lambda x: by_alias(x.as_subclass(Plain)),
    "recomputed": recomputed_in_backward,
}
HIDDEN = {
    "reshape": lambda x: x.reshape(-1),
    "flatten": lambda x: x.flatten(),
    "linear": lambda x: F.linear(x, torch.ones(4, 4).npu(), torch.ones(4).npu()),
    "misleading name": lambda x: (lambda contiguous: contiguous(-1))(x.reshape),
    "argument": lambda x: x.reshape(-1).half(),
    "in __torch_function__": lambda x: x.as_subclass(Reshaping).contiguous(),
    "after an error": after_a_failed_request,
}


@pytest.mark.parametrize("name", ASKED)
def test_a_copy_that_is_asked_for_is_no_finding(name):
    assert not hidden_copies(ASKED[name])


@pytest.mark.parametrize("name", HIDDEN)
def test_a_copy_inside_another_op_is_hidden_at_the_user_s_line(name):
    findings = hidden_copies(HIDDEN[name])
    assert findings and all(finding.file.endswith("test_patches.py") for finding in findings)


def test_channels_last_is_refused_however_it_is_spelt():
    with od.check("910b") as report:
        functools.partial(torch.ones(1, 2, 2, 2).npu().contiguous, memory_format=torch.channels_last)()
        functools.partial(torch.empty, device="npu", memory_format=torch.channels_last)(1, 2, 2, 2)
    assert sum(finding.kind == "refused" for finding in report.findings) == 2


def test_torch_function_finds_a_patched_method_in_a_table_made_before_the_check():
    table = {torch.Tensor.contiguous: "contiguous", torch.Tensor.to: "to"}

    class Naming(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            return table.get(func) and func.__name__

    with od.check():
        x = torch.ones(2).as_subclass(Naming)
        assert x.contiguous() == "contiguous"
        assert torch.nn.LazyLinear(2).half().weight.dtype == torch.half


def copying(x: torch.Tensor):
    y = torch.clone(x).t().contiguous()
    y[0] = torch.empty(2).fill_(3)
    return y.long()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_wrapped_functions_pickle_and_script():
    with od.check():
        for function in (torch.Tensor.contiguous, torch.Tensor.half, torch.clone, torch.empty):
            assert pickle.loads(pickle.dumps(function)) is function
        assert torch.jit.script(copying)(torch.ones(2, 2).npu()).tolist() == [[3, 3], [1, 1]]


def test_every_patch_is_applied_and_undone():
    attributes = [each for patch in patches.table() if not patch.outlasts_check for each in patch.attributes]

    def values():
        return [type(owner) if name == "__class__" else vars(owner).get(name) for owner, name in attributes]

    with od.check():
        pass  # naming the device adds methods, which stay
    before = values()
    with od.check():
        assert all(map(operator.is_not, values(), before))
    assert all(map(operator.is_, values(), before))


def test_torch_device_is_redirected_in_an_assert_and_stays_a_class():
    with od.check():
        assert torch.ones(1).npu().device == torch.device("cuda")
        both = isinstance(torch.device("cuda"), torch.device), torch.device("cuda").type
        assert both == (True, "npu")


def test_the_program_of_python_c_is_read():
    program = "import sys\nfrom opdispatch.reports.syntax import has_branch\ncode = sys._getframe().f_code\n"
    program += "if has_branch(code, 4):\n    print(has_branch(code, 5))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


def test_a_line_has_a_branch_if_a_condition_lies_on_it():
    def sample(x):
        if x:  # branch
            x = abs(x)
        while x > 9:  # branch
            x = [each for each in x if each]  # branch
        x = x or 1  # branch
        return 1 if x else 2  # branch

    lines, first = inspect.getsourcelines(sample)
    for number, line in enumerate(lines, first):
        assert syntax.has_branch(sample.__code__, number) == ("# branch" in line)


PACKAGE = Path(od.__file__).parent
INTERNALS = PACKAGE / "npu" / "torch_internals"


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name != "_"


def private_attributes(tree):
    return {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute) and is_private(node.attr)}


def private_torch_names(source, known=frozenset({"_schema"})):
    """Private names on a path that starts at an import from torch, and the known ones on any object."""
    tree = ast.parse(source)
    paths, roots = [], {"aten"}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                path = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
                if path.split(".")[0] == "torch":
                    paths.append(path)
                    roots.add(alias.asname or alias.name.split(".")[0])
    if paths or "torch_internals" in source:
        looked_up = re.findall(r'attr\(\w+, "(\w+)"', source)
        paths += known & (private_attributes(tree) | set(looked_up))
    dotted = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    paths += [path for path in dotted if path.split(".")[0] in roots and "(" not in path]
    return {name for path in paths for name in path.split(".") if is_private(name)}


def test_pytorch_s_private_names_stand_in_one_module():
    sample = "import torch.nn as nn\nfrom torch.utils import _pytree\nnn.Module._apply, op._schema, self._mine"
    assert private_torch_names(sample) == {"_pytree", "_apply", "_schema"}
    inside = set(INTERNALS.glob("*.py"))
    known = {"_schema"}.union(*(private_attributes(ast.parse(path.read_text())) for path in inside))
    found = {path: private_torch_names(path.read_text(), known) for path in set(PACKAGE.rglob("*.py")) - inside}
    assert not {path.name: names for path, names in found.items() if names}


def test_no_source_reads_bytecode():
    for path in PACKAGE.rglob("*.py"):
        assert not re.search(r"import dis\b|from dis |f_lasti|co_code|co_positions", path.read_text()), path
