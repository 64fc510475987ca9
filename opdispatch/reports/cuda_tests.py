"""Tests for CUDA in a syntax tree whose nodes know their parents, and whether the code round one allows for the NPU."""

import ast
import re
from collections.abc import Iterator

_STRING_TESTS = ("startswith", "find", "count")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def _has_word(text: str, word: str) -> bool:
    return word in re.split(r"[^a-z]+", text.lower())


def _names(tree: ast.AST, device: str) -> bool:
    """Whether a string or an identifier in this tree names the device."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and str(node.value).partition(":")[0] == device:
            return True
        if isinstance(node, ast.Attribute | ast.Name) and _has_word(_last_name(node), device):
            return True
    return False


def _last_name(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def _spells_cuda(tree: ast.AST) -> bool:
    return any(isinstance(node, ast.Constant) and str(node.value).startswith("cuda") for node in ast.walk(tree))


def is_cuda_test(node: ast.AST) -> bool:
    if isinstance(node, ast.Compare):
        return _spells_cuda(node)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        is_string_test = node.func.attr in _STRING_TESTS and _spells_cuda(node)
        return is_string_test or ast.unparse(node.func).endswith("cuda.is_available")
    return isinstance(node, ast.Attribute) and node.attr == "is_cuda"


def ancestors(node: ast.AST) -> Iterator[ast.AST]:
    while parent := getattr(node, "parent", None):
        yield parent
        node = parent


def _probes_npu(statement: ast.AST) -> bool:
    """Whether a statement asks about the NPU, which merely using it does not."""
    for node in ast.walk(statement):
        if isinstance(node, ast.If | ast.IfExp) and _names(node.test, "npu"):
            return True
        if isinstance(node, ast.Call) and _has_word(_last_name(node.func), "available") and _names(node.func, "npu"):
            return True
    return False


def _neighbours(statement: ast.stmt) -> list[ast.stmt]:
    """The unbroken run of like statements round it, such as a row of `if`s that each return a device."""
    blocks = (getattr(next(ancestors(statement)), name, None) for name in ("body", "orelse", "finalbody"))
    block = next((each for each in blocks if isinstance(each, list) and statement in each), [statement])
    kinds = (ast.If, ast.Try, ast.Return) if isinstance(statement, ast.If) else type(statement)
    position = block.index(statement)
    found = []
    for side in (block[position + 1 :], reversed(block[:position])):
        for other in side:
            if not isinstance(other, kinds):
                break
            found.append(other)
    return found


def _allows_for_npu(branch: ast.If | ast.IfExp) -> bool:
    otherwise = branch.orelse if isinstance(branch.orelse, list) else [branch.orelse]
    return _names(branch.test, "npu") or any(_names(each, "npu") for each in otherwise)


def is_portable(test: ast.AST) -> bool:
    """Whether the NPU has a branch, or a share in the condition, beside this test for CUDA."""
    if _names(test, "npu"):
        return True
    for outer in ancestors(test):
        if isinstance(outer, ast.BoolOp) and _names(outer, "npu"):
            return True
        if isinstance(outer, ast.If | ast.IfExp) and _allows_for_npu(outer):
            return True
        if isinstance(outer, ast.stmt):
            parent = next(ancestors(outer))
            if isinstance(parent, ast.If) and parent.orelse == [outer]:
                continue  # an `elif`
            return any(map(_probes_npu, _neighbours(outer)))
    return False


def _scope(node: ast.AST) -> ast.AST | None:
    return next((outer for outer in ancestors(node) if isinstance(outer, _FUNCTIONS)), None)


def _assignments(use: ast.Name | ast.Attribute) -> Iterator[ast.Assign | ast.AnnAssign]:
    """Those in the file that may have given this name or attribute its value."""
    *_, module = ancestors(use)
    for node in ast.walk(module):
        if isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            is_visible = isinstance(use, ast.Attribute) or _scope(node) in (None, _scope(use))
            if is_visible and any(type(each) is type(use) and _last_name(each) == _last_name(use) for each in targets):
                yield node


def cuda_test_behind(expression: ast.expr) -> ast.expr | None:
    """A test for CUDA alone on which this value depends, directly or through assignments in its file."""
    pending, seen = [expression], {expression}
    while pending:
        for node in ast.walk(pending.pop(0)):
            if isinstance(node, ast.expr) and is_cuda_test(node) and not is_portable(node):
                return node
            if isinstance(node, ast.Name | ast.Attribute):
                for assignment in _assignments(node):
                    guard = next(ancestors(assignment))
                    sources = [assignment.value, guard.test if isinstance(guard, ast.If) else None]
                    pending += [each for each in sources if each and each not in seen]
                    seen.update(pending)
    return None
