"""What the running line says, read from its source. Code that has no source, as on standard input, says nothing."""

import ast
import functools
import linecache
import sys
from collections.abc import Iterator
from types import CodeType, FrameType

import executing


@functools.cache
def _command_source() -> executing.Source:
    """The program that `python -c` was given."""
    arguments = sys.orig_argv
    text = arguments[arguments.index("-c") + 1] if "-c" in arguments[:-1] else ""
    return executing.Source("<string>", text.splitlines(keepends=True))


def _is_command(code: CodeType) -> bool:
    return code.co_filename == "<string>"


def _source_of(code: CodeType) -> executing.Source:
    return _command_source() if _is_command(code) else executing.Source.for_filename(code.co_filename)


@functools.lru_cache(4096)
def _sole_use_as_call(code: CodeType, line: int, dotted_name: str) -> ast.Call | None:
    """A call of this name on this line, unless the line also uses the name in another way."""
    statements = _source_of(code).statements_at_line(line)
    nodes = [node for statement in statements for node in ast.walk(statement)]
    uses = [node for node in nodes if isinstance(node, ast.Attribute) and node.end_lineno == line]
    calls = [_call_round(use) for use in uses if ast.unparse(use) == dotted_name]
    return calls[0] if calls and None not in calls else None


def _call_round(function: ast.AST) -> ast.Call | None:
    parent = getattr(function, "parent", None)  # `executing` links each node to its parent
    return parent if isinstance(parent, ast.Call) and parent.func is function else None


def call_of(frame: FrameType, module: str, name: str) -> ast.Call | None:
    """For a frame that is looking `module.name` up: the call, if it calls the result at once."""
    code, line = frame.f_code, frame.f_lineno
    # Many of a library's files name a class only in annotations, and parsing them all would slow its import.
    if not _is_command(code) and f"{name}(" not in linecache.getline(code.co_filename, line).replace(" ", ""):
        return None
    node = executing.Source.executing(frame).node
    if node is None:  # as in `python -c`, and in an `assert`, which pytest rewrites
        return _sole_use_as_call(code, line, f"{module}.{name}")
    return _call_round(node) if isinstance(node, ast.Attribute) and node.attr == name else None


def spells_out(call: ast.Call, text: str) -> bool:
    """Whether a literal among the call's arguments holds this text."""
    return any(isinstance(node, ast.Constant) and text in str(node.value) for node in ast.walk(call))


def _conditions(node: ast.AST) -> Iterator[ast.expr]:
    """The expressions by which this node decides what runs next."""
    if isinstance(node, ast.If | ast.While | ast.IfExp | ast.Assert):
        yield node.test
    elif isinstance(node, ast.BoolOp):
        yield from node.values[:-1]
    elif isinstance(node, ast.comprehension):
        yield from node.ifs
    elif isinstance(node, ast.Match):
        yield node.subject
        yield from (case.guard for case in node.cases if case.guard)
    elif isinstance(node, ast.Compare) and len(node.ops) > 1:  # `a < b < c` stops at the first that fails
        yield node


@functools.lru_cache(4096)
def has_branch(code: CodeType, line: int) -> bool:
    """Whether a condition lies on this line."""
    statements = _source_of(code).statements_at_line(line)
    nodes = [node for statement in statements for node in ast.walk(statement)]
    conditions = [condition for node in nodes for condition in _conditions(node)]
    return any(each.lineno <= line <= (each.end_lineno or each.lineno) for each in conditions)


def module_of(code: CodeType) -> ast.Module:
    """The whole file of code that has a source."""
    tree = _source_of(code).tree
    assert isinstance(tree, ast.Module)
    return tree


def expressions_at(code: CodeType, line: int) -> Iterator[ast.expr]:
    for statement in _source_of(code).statements_at_line(line):
        for node in ast.walk(statement):
            if isinstance(node, ast.expr) and node.lineno <= line <= (node.end_lineno or node.lineno):
                yield node


@functools.lru_cache(4096)
def is_assertion(code: CodeType, line: int) -> bool:
    return any(isinstance(statement, ast.Assert) for statement in _source_of(code).statements_at_line(line))
