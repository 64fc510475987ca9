"""Whether a use of CUDA is one arm of a choice that also provides for the NPU."""

import ast
import itertools
import re
from collections.abc import Iterable

from opdispatch.scanning.tree import Tree, last_name, text_of

_NPU = re.compile(r"(?<![a-z])(npu|hccl|ascend)(?![a-z])", re.IGNORECASE)
_CUDA = re.compile(r"cuda|nccl", re.IGNORECASE)
_OTHER_DEVICE = re.compile(r"(?<![a-z])(xla|xpu|mps|hpu|mlu|musa)(?![a-z])", re.IGNORECASE)


def _mentions(pattern: re.Pattern[str], nodes: Iterable[ast.AST | None]) -> bool:
    """In a name or a string of one word. Prose does not count."""
    for node in itertools.chain.from_iterable(ast.walk(each) for each in nodes if each):
        word = node.name if isinstance(node, ast.alias) else text_of(node) or last_name(node)
        if " " not in word and pattern.search(word):
            return True
    return False


def _is_negative(test: ast.expr) -> bool:
    if isinstance(test, ast.Compare):
        return isinstance(test.ops[0], ast.NotEq | ast.NotIn)
    return isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not)


def _arms(choice: ast.If | ast.IfExp) -> tuple[list[ast.AST], list[ast.AST]]:
    """What runs if the thing tested for holds, and what if it does not."""
    body: list[ast.AST] = [*choice.body] if isinstance(choice, ast.If) else [choice.body]
    other: list[ast.AST] = [*choice.orelse] if isinstance(choice, ast.If) else [choice.orelse]
    return (other, body) if _is_negative(choice.test) else (body, other)


def _chooses_npu(arm: list[ast.AST]) -> bool:
    """Whether the arm tests for the NPU or names it as a value. Just using it does not show a choice."""
    for node in arm:
        if isinstance(node, ast.If | ast.IfExp):
            if _mentions(_NPU, [node.test]) or any(map(_chooses_npu, _arms(node))):
                return True
            continue
        value = node.value if isinstance(node, ast.Assign | ast.AnnAssign | ast.Return) else node
        if isinstance(value, ast.IfExp) and _chooses_npu([value]):
            return True
        if isinstance(value, ast.Call) and last_name(value) == "device" and value.args:
            value = value.args[0]
        if isinstance(value, ast.Constant | ast.JoinedStr) and _mentions(_NPU, [value]):
            return True
    return False


def _is_other_arm(choice: ast.If | ast.IfExp, child: ast.AST) -> bool:
    holds, fails = _arms(choice)
    if _mentions(_NPU, [choice.test]):
        return child in fails
    if _mentions(_CUDA, [choice.test]):
        return child not in fails and (_chooses_npu(fails) or _mentions(_NPU, fails))
    is_probe = isinstance(choice.test, ast.Call) and "available" in last_name(choice.test)
    if is_probe and child in holds and _mentions(_OTHER_DEVICE, [choice.test]):
        return True
    return child is not choice.test and _chooses_npu(fails if child in holds else holds)


def _leaves(statement: ast.AST) -> bool:
    return isinstance(statement, ast.If) and isinstance(statement.body[-1], ast.Return | ast.Continue)


def _is_npu_test(statement: ast.AST) -> bool:
    return isinstance(statement, ast.If) and not _is_negative(statement.test) and _mentions(_NPU, [statement.test])


def _stores_probe(statement: ast.AST, device: re.Pattern[str]) -> bool:
    """As in `has_gpu = torch.cuda.is_available()`."""
    nodes = ast.walk(statement) if isinstance(statement, ast.Assign) else ()
    return any(
        isinstance(each, ast.Call) and "available" in last_name(each) and _mentions(device, [each]) for each in nodes
    )


def _has_npu_sibling(block: list[ast.AST], statement: ast.AST) -> bool:
    """An earlier `if` leaves on the NPU, or this is one of a row of `if`s of which another is for the NPU."""
    index = block.index(statement)
    before, after = block[:index], block[index + 1 :]
    if any(_leaves(each) and _is_npu_test(each) for each in before):
        return True
    if _stores_probe(statement, _CUDA):
        return any(_stores_probe(each, _NPU) for each in block)
    if not isinstance(statement, ast.If) or not _mentions(_CUDA, [statement.test]):
        return False
    rows = (itertools.takewhile(lambda each: isinstance(each, ast.If), side) for side in (reversed(before), after))
    return any(map(_is_npu_test, itertools.chain(*rows)))


def _provides_for_npu(parent: ast.AST, child: ast.AST, is_string: bool) -> bool:
    if isinstance(parent, ast.If | ast.IfExp):
        return _is_other_arm(parent, child)
    if isinstance(parent, ast.BoolOp):
        earlier = itertools.takewhile(lambda each: each is not child, parent.values)
        if isinstance(parent.op, ast.Or) and any(last_name(each).endswith("current_accelerator") for each in earlier):
            return True
        is_alternative = isinstance(parent.op, ast.Or) or (isinstance(child, ast.expr) and _is_negative(child))
        return is_alternative and _mentions(_NPU, (each for each in parent.values if each is not child))
    if isinstance(parent, ast.Tuple | ast.List | ast.Set):
        return is_string and any(_NPU.match(text_of(each)) for each in parent.elts)
    if isinstance(parent, ast.Dict):
        own_keys = [key for key, value in zip(parent.keys, parent.values, strict=True) if child in (key, value)]
        return _mentions(_NPU, parent.keys) and not _mentions(_NPU, own_keys)
    if isinstance(parent, ast.MatchOr):
        return _mentions(_NPU, parent.patterns)
    if isinstance(parent, ast.Match) and isinstance(child, ast.match_case):
        return _mentions(_NPU, (case.pattern for case in parent.cases if case is not child))
    if isinstance(parent, ast.Try):
        imports = (each for each in parent.body if isinstance(each, ast.Import | ast.ImportFrom))
        return isinstance(child, ast.ExceptHandler) and _mentions(_NPU, imports)
    if isinstance(parent, ast.Call) and last_name(parent) == "getattr":
        return child in parent.args[2:] and not text_of(parent.args[1])  # getattr(torch, device.type, torch.cuda)
    if isinstance(parent, ast.Call):
        return _mentions(_NPU, (each.value for each in parent.keywords if each.arg == "choices"))
    return False


def _gains_npu_entry(tree: Tree, table: ast.AST) -> bool:
    """As by `SYNCHRONISE["npu"] = ...`, further down."""
    holder = tree.parents.get(table)
    if not isinstance(table, ast.Dict) or not isinstance(holder, ast.Assign):
        return False
    stored = (each for each in tree.all(ast.Subscript) if isinstance(each.ctx, ast.Store))
    return any(
        text_of(each.slice) == "npu" and last_name(each.value) == last_name(holder.targets[0]) for each in stored
    )


def asks_chosen_device(tree: Tree, test: ast.AST) -> bool:
    """Whether it tests a variable that the file sets to a CUDA device in one place, and to the NPU in another."""
    names = {last_name(each) for each in ast.walk(test) if isinstance(each, ast.Name | ast.Attribute)}
    values = [each.value for each in tree.all(ast.Assign) if last_name(each.targets[0]) in names]
    strings = [each for value in values for each in ast.walk(value) if text_of(each)]
    return _mentions(_NPU, strings) and _mentions(_CUDA, strings)


def _only_tunes_cuda(tree: Tree, choice: ast.AST) -> bool:
    """As `if device == "cuda": torch.backends.cudnn.benchmark = True` does, where the device may also be the NPU."""
    if not isinstance(choice, ast.If) or choice.orelse:
        return False
    settings = (tree.path(each.targets[0]) if isinstance(each, ast.Assign) else "" for each in choice.body)
    return all(each.startswith("torch.backends.cud") for each in settings) and asks_chosen_device(tree, choice.test)


def is_portable(tree: Tree, node: ast.AST) -> bool:
    is_string = isinstance(node, ast.Constant | ast.JoinedStr)
    for parent, child in tree.ancestry(node):
        if (
            _provides_for_npu(parent, child, is_string)
            or _gains_npu_entry(tree, parent)
            or _only_tunes_cuda(tree, parent)
        ):
            return True
        if isinstance(child, ast.stmt) and not isinstance(child, ast.FunctionDef | ast.ClassDef):
            block = next(value for _, value in ast.iter_fields(parent) if isinstance(value, list) and child in value)
            if _has_npu_sibling(block, child):
                return True
    return False
