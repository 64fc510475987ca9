"""Uses of `torch.cuda` and its kin, under whatever name they were imported."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from opdispatch.registry.porting import porting
from opdispatch.scanning.portable import is_portable
from opdispatch.scanning.strings import respelled
from opdispatch.scanning.tree import Binding, Tree, edit_of, is_under, last_name
from opdispatch.scanning.uses import Edit, Use

CUDA = "torch.cuda"
_AMP = "torch.cuda.amp"
_NCCL_TEST = "torch.distributed.is_nccl_available"
_NCCL_NAME = "torch.distributed.Backend.NCCL"
_KEYWORDS_OF_CUDA = ("device", "non_blocking", "memory_format", None)
_CAPABILITY_FIELDS = ("major", "minor")


class _Reference(NamedTuple):
    """A dotted name that starts at an import."""

    links: list[ast.expr]
    binding: Binding
    path: str

    def link(self, path: str) -> ast.expr:
        """The part that stands for this start of the path."""
        return self.links[max(0, path.count(".") - self.binding.path.count("."))]


def _member(path: str) -> str:
    """`torch.cuda.Stream` of `torch.cuda.Stream.wait`: as much as it takes to tell whether torch.npu has it."""
    parts = path.split(".")
    is_in_module = len(parts) > 3 and (parts[2] == "amp" or parts[2] in porting().flat_modules)
    return ".".join(parts[: 4 if is_in_module else 3])


def _is_shared(path: str) -> bool:
    name = _member(path).removeprefix(f"{CUDA}.")
    module, _, inner = name.partition(".")
    return (inner if inner and module in porting().flat_modules else name) in porting().shared_names


def _by_hand(path: str, line: int) -> Use | None:
    listed = max((name for name in porting().by_hand if is_under(path, name)), key=len, default=None)
    if listed:
        return Use(line, f"{listed} needs CUDA", porting().by_hand[listed], survives_transfer=True)
    if not is_under(path, CUDA) or path == CUDA or _is_shared(path):
        return None
    name = _member(path)
    fix = f"port it by hand, since {respelled(name)} is not known to exist"
    if is_under(path, _AMP):
        fix = "take it from torch.npu.amp; it is not rewritten, since that has other modules"
    return Use(line, f"{name} needs CUDA", fix, holds_others=is_under(path, _AMP), survives_transfer=True)


def _ported(path: str, line: int, *edits: Edit) -> Use:
    return Use(line, f"{_member(path)} needs CUDA", f"use {respelled(_member(path))}", edits)


class _Names:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        roots = {tree.bound_name(alias) for alias, path in tree.imports if is_under(path, "torch")} | {"torch"}
        self.references = []
        for name in tree.all(ast.Name):
            if name.id in roots and (binding := tree.binding(name.id, name)):
                links = tree.chain(name)
                path = ".".join([binding.path, *map(last_name, links[1:])])
                self.references.append(_Reference(links, binding, path))

    def _members_through_variable(self, reference: _Reference) -> list[str]:
        """For `gpu = torch.cuda`, what is taken of `gpu`. It is `*` where the module is handed on."""
        parent = self.tree.parents[reference.links[-1]]
        if isinstance(parent, ast.Call) and last_name(parent) in ("hasattr", "getattr") and len(parent.args) > 1:
            return [str(getattr(parent.args[1], "value", "*"))]
        if not isinstance(parent, ast.Assign) or not isinstance(target := parent.targets[0], ast.Name):
            return ["*"]
        reads = [name for name in self.tree.all(ast.Name) if name.id == target.id and isinstance(name.ctx, ast.Load)]
        return [".".join(map(last_name, self.tree.chain(name)[1:])) or "*" for name in reads]

    def _obstacle(self, reference: _Reference) -> Use | None:
        """The use, if it must be ported by hand."""
        path, line = reference.path, reference.links[-1].end_lineno or 0
        if path in (CUDA, _AMP):
            members = [f"{path}.{member}" for member in self._members_through_variable(reference)]
            if not all(map(_is_shared, members)):
                fix = f"use {respelled(path)}; it is not rewritten, since that may lack what is taken of it"
                return Use(line, f"{path} needs CUDA", fix, holds_others=any(is_under(m, _AMP) for m in members))
        if path == f"{CUDA}.get_device_properties" and self._asks_capability(reference.links[-1]):
            fix = "ask for the feature, as with torch.npu.is_bf16_supported(); the NPU's major and minor are None"
            return Use(line, f"{path} needs CUDA", fix, survives_transfer=True)
        return _by_hand(path, line)

    def _asks_capability(self, function: ast.AST) -> bool:
        call = self.tree.call_of(function)
        holder = self.tree.parents[call] if call else None
        kept_as = last_name(holder.targets[0]) if isinstance(holder, ast.Assign) else None
        fields = [each for each in self.tree.all(ast.Attribute) if each.attr in _CAPABILITY_FIELDS]
        return any(each.value is call or last_name(each.value) == kept_as for each in fields)

    def _spelled_out(self, reference: _Reference) -> Edit:
        """For a name whose import has to stay."""
        torch = self.tree.binding("torch", reference.links[0])
        has_torch = torch is not None and torch.alias in self.tree.parents
        path = respelled(reference.binding.path)
        return edit_of(reference.links[0], "expression", path if has_torch else path.replace("torch", "torch_npu", 1))

    def _of_import(self, statement: ast.Import | ast.ImportFrom, paths: dict[ast.alias, str]) -> Iterator[Use]:
        """An import of something under torch.cuda, with its uses. It changes only if all of them can."""
        references = [
            each for each in self.references if each.binding.alias in paths and is_under(each.binding.path, CUDA)
        ]
        obstacles = [use for path in paths.values() if (use := _by_hand(path, statement.lineno))]
        if "*" in (alias.name for alias in paths):
            fix = "import the names one by one, and scan again"
            obstacles = [Use(statement.lineno, "these names need CUDA", fix, holds_others=True)]
        to_port = [each for each in references if not is_portable(self.tree, each.links[-1])]
        can_change = not obstacles and to_port == references and not any(map(self._obstacle, references))
        is_name_free = all(name.id != "npu" for name in self.tree.all(ast.Name))
        yield from obstacles
        if can_change:
            edit = edit_of(statement, "import", "npu" if is_name_free else "cuda")
            yield _ported(next(iter(paths.values())), statement.lineno, edit)
        for reference in to_port:
            name, edits = reference.links[0], [edit] if can_change else [self._spelled_out(reference)]
            if can_change and is_name_free and reference.binding.alias.asname is None and last_name(name) == "cuda":
                edits.append(edit_of(name, "name", "npu"))
            yield self._obstacle(reference) or _ported(reference.path, name.lineno, *edits)

    def _of_partial(self, reference: _Reference) -> Use | None:
        call, default = self.tree.parents[reference.links[-1]], porting().cuda_by_default[reference.path]
        if not isinstance(call, ast.Call) or last_name(call) != "partial":
            return None
        if len(call.args) > 1 + default.other_arguments or default.keyword in (each.arg for each in call.keywords):
            return None
        fix = f'pass {default.keyword}="npu"; it is not rewritten, since a later call may give a device'
        return Use(call.lineno, f"{reference.path} is for CUDA unless it is given a device", fix, holds_others=True)

    def _of_default_device(self, reference: _Reference) -> Use | None:
        default, call = porting().cuda_by_default[reference.path], self.tree.call_of(reference.links[-1])
        if call is None:
            return self._of_partial(reference)
        keywords = [each.arg for each in call.keywords]
        if len(call.args) > default.other_arguments or default.keyword in keywords:
            return None
        message, fix = f"{reference.path} is for CUDA unless it is given a device", 'pass "npu" first'
        if None in keywords:
            fix += "; it is not rewritten, since the keywords may hold a device"
            return Use(call.lineno, message, fix, holds_others=True)
        return Use(call.lineno, message, fix, (edit_of(call, "argument", "npu"),))

    def _of_reference(self, reference: _Reference) -> Use | None:
        path, last = reference.path, reference.links[-1]
        if path in porting().cuda_by_default:
            return self._of_default_device(reference)
        if path == _NCCL_NAME:
            edit = edit_of(last, "expression", '"hccl"')
            return Use(last.lineno, 'the back end "nccl" needs CUDA', 'use "hccl"', (edit,))
        if path == _NCCL_TEST:
            edit = edit_of(last, "name", "is_hccl_available")
            if len(reference.links) == 1:
                edit = self._spelled_out(reference)._replace(text="torch_npu.distributed.is_hccl_available")
            return Use(last.lineno, "is_nccl_available is false on the NPU", "use is_hccl_available", (edit,))
        if obstacle := self._obstacle(reference):
            return obstacle
        if is_under(path, CUDA):
            return _ported(path, last.end_lineno or 0, edit_of(reference.link(CUDA), "name", "npu"))
        return None

    def uses(self) -> Iterator[Use]:
        imports: dict[ast.AST, dict[ast.alias, str]] = defaultdict(dict)
        for alias, path in self.tree.imports:
            if is_under(path, CUDA) and not is_portable(self.tree, alias):
                imports[self.tree.parents[alias]][alias] = path
        for statement, paths in imports.items():
            assert isinstance(statement, ast.Import | ast.ImportFrom)
            yield from self._of_import(statement, paths)
        for reference in self.references:
            if is_under(reference.binding.path, CUDA):
                continue
            if (use := self._of_reference(reference)) and not is_portable(self.tree, reference.links[-1]):
                if not self.tree.is_in_annotation(reference.links[-1]):
                    yield use
                elif use.edits:
                    yield replace(use, is_annotation=True)


def _moves_to_device(call: ast.Call | None) -> bool:
    """Whether it is called as a tensor's or a module's `cuda` is."""
    return call is not None and all(each.arg in _KEYWORDS_OF_CUDA for each in call.keywords)


def _members(tree: Tree) -> Iterator[Use]:
    """`.cuda()` and `.is_cuda`, of anything that is not a module."""
    own_methods = {each.name for each in tree.all(ast.FunctionDef)}
    stored = {
        ast.unparse(each)
        for each in tree.all(ast.Attribute)
        if each.attr == "is_cuda" and isinstance(each.ctx, ast.Store)
    }
    for node in tree.all(ast.Attribute):
        if node.attr not in ("cuda", "is_cuda") or is_portable(tree, node):
            continue
        line, edits = node.end_lineno or 0, (edit_of(node, "name", respelled(node.attr)),)
        if node.attr == "is_cuda":
            is_setting = last_name(node.value) in ("self", "args", "opt", "opts", "cfg", "config")
            if is_setting or ast.unparse(node) in stored:
                continue
            use = Use(line, ".is_cuda is false on the NPU", "use .is_npu", edits)
        elif _moves_to_device(tree.call_of(node)) or tree.path(node) in ("torch.Tensor.cuda", "torch.nn.Module.cuda"):
            use = Use(line, ".cuda() needs CUDA", "use .npu()", edits)
        else:
            continue
        if node.attr in own_methods and respelled(node.attr) not in own_methods:
            fix = f"{use.fix}; it is not rewritten, since this file has a {node.attr} of its own, to be renamed with it"
            use = replace(use, fix=fix, edits=(), holds_others=node.attr == "is_cuda")
        yield use


def uses(tree: Tree) -> Iterator[Use]:
    yield from _Names(tree).uses()
    yield from _members(tree)
