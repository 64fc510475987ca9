"""The tests for CUDA on a running line, and those behind its values. Code that has no source has none."""

import ast
import functools
from collections.abc import Iterator
from types import CodeType

from opdispatch.reports import syntax
from opdispatch.scanning.portable import is_portable
from opdispatch.scanning.tree import FUNCTIONS, Tree, last_name, text_of

_PROBES = ("is_available", "device_count")  # of torch.cuda
_STRING_TESTS = ("startswith", "find", "count")

_tree_of = functools.lru_cache(32)(Tree)


def _cuda_strings(test: ast.AST) -> list[ast.AST]:
    return [node for node in ast.walk(test) if text_of(node).startswith("cuda")]


def _is_cuda_test(node: ast.AST) -> bool:
    if isinstance(node, ast.Compare):
        return bool(_cuda_strings(node))
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if node.func.attr in _PROBES:
            return last_name(node.func.value) == "cuda"
        return node.func.attr in _STRING_TESTS and bool(_cuda_strings(node))
    return isinstance(node, ast.Attribute) and node.attr == "is_cuda"


def _allows_for_npu(tree: Tree, test: ast.AST) -> bool:
    return all(is_portable(tree, node) for node in _cuda_strings(test) or [test])


@functools.lru_cache(4096)
def is_portable_test(code: CodeType, line: int) -> bool:
    """Whether this line tests for CUDA, and each such test allows for the NPU."""
    tests = list(filter(_is_cuda_test, syntax.expressions_at(code, line)))
    return bool(tests) and all(_allows_for_npu(_tree_of(syntax.module_of(code)), test) for test in tests)


def _function_round(tree: Tree, node: ast.AST) -> ast.AST | None:
    return next((outer for outer, _ in tree.ancestry(node) if isinstance(outer, FUNCTIONS)), None)


def _sources(tree: Tree, use: ast.Name | ast.Attribute) -> Iterator[ast.expr]:
    """What the file assigns to this name or attribute, and the conditions on which it does."""
    assignments: list[ast.Assign | ast.AnnAssign] = [*tree.all(ast.Assign), *tree.all(ast.AnnAssign)]
    for assignment in assignments:
        targets = assignment.targets if isinstance(assignment, ast.Assign) else [assignment.target]
        if not any(type(each) is type(use) and last_name(each) == last_name(use) for each in targets):
            continue
        if isinstance(use, ast.Name) and _function_round(tree, assignment) not in (None, _function_round(tree, use)):
            continue
        if assignment.value:
            yield assignment.value
        if isinstance(guard := tree.parents[assignment], ast.If):
            yield guard.test


def _test_behind(tree: Tree, values: list[ast.expr]) -> ast.expr | None:
    pending = list(values)
    for value in pending:
        for node in ast.walk(value):
            if isinstance(node, ast.expr) and _is_cuda_test(node) and not _allows_for_npu(tree, node):
                return node
            if isinstance(node, ast.Name | ast.Attribute):
                pending += [each for each in _sources(tree, node) if each not in pending]
    return None


@functools.lru_cache(4096)
def behind_switch(code: CodeType, line: int, function: str, is_enabled: bool) -> ast.expr | None:
    """A test for CUDA alone that turned off this line's autocast or scaler, or else chose its device."""
    calls = [node for node in syntax.expressions_at(code, line) if isinstance(node, ast.Call)]
    # Under an alias, any call of the line may be the one.
    calls = [each for each in calls if last_name(each) == function] or calls
    keywords = ("device", "device_type", None) if is_enabled else ("enabled", None)
    values = [each.value for call in calls for each in call.keywords if each.arg in keywords]
    if not values:
        values = [each for call in calls for each in (call.args[:1] if is_enabled else call.args)]
    return _test_behind(_tree_of(syntax.module_of(code)), values) if values else None
