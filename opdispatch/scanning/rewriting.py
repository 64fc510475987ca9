"""Making a file's edits with LibCST, which keeps every other character."""

import ast
import difflib
import io
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import libcst as cst
from libcst import matchers
from libcst.helpers import get_full_name_for_node
from libcst.metadata import MetadataWrapper, PositionProvider

from opdispatch.output import files
from opdispatch.scanning.scanner import Scanned, hold, programs
from opdispatch.scanning.sources import Source
from opdispatch.scanning.strings import respelled
from opdispatch.scanning.tree import is_under
from opdispatch.scanning.uses import Action, Edit, Position

_IMPORTS = matchers.Import() | matchers.ImportFrom()
_ADDED = cst.Import([cst.ImportAlias(cst.Name("torch_npu"))])


class CannotRewrite(Exception):
    """Its text is the reason."""


def _dotted(node: cst.CSTNode | None) -> str:
    return (get_full_name_for_node(node) if node else None) or ""


def _on_npu(name: Any) -> Any:
    if not is_under(_dotted(name), "torch.cuda"):
        return name
    return cst.parse_expression(_dotted(name).replace("cuda", "npu", 1))


def _ported_alias(alias: cst.ImportAlias, bound_name: str) -> cst.ImportAlias:
    """Of `from torch import cuda`."""
    if _dotted(alias.name) != "cuda":
        return alias
    if alias.asname is None and bound_name != "npu":
        alias = alias.with_changes(asname=cst.AsName(cst.Name(bound_name)))
    return alias.with_changes(name=cst.Name("npu"))


def _ported_import(node: Any, bound_name: str) -> cst.CSTNode:
    if isinstance(node, cst.Import):
        return node.with_changes(names=[alias.with_changes(name=_on_npu(alias.name)) for alias in node.names])
    if _dotted(node.module) == "torch":
        return node.with_changes(names=[_ported_alias(alias, bound_name) for alias in node.names])
    return node.with_changes(module=_on_npu(node.module))


class _Editor(cst.CSTTransformer):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, source: Source, edits: set[Edit]) -> None:
        self.lines = source.lines()
        self.pending = set(edits)
        self.by_end = {(edit.action, edit.end): edit for edit in edits}
        self.strings = [edit for edit in edits if edit.action == "string"]
        self.quote = "'" if source.text.count("'") > source.text.count('"') else '"'
        self.outer_quotes: list[str] = []

    def _end(self, node: cst.CSTNode) -> Position:
        end = self.get_metadata(PositionProvider, node).end
        return end.line, len(self.lines[end.line - 1][: end.column].encode())

    def _take(self, action: Action, node: cst.CSTNode) -> Edit | None:
        edit = self.by_end.get((action, self._end(node)))
        if edit not in self.pending:
            return None
        self.pending.remove(edit)
        return edit

    def _literal(self, text: str) -> cst.SimpleString:
        quote = next((each for each in (self.quote, "'", '"') if each not in self.outer_quotes), self.quote)
        return cst.SimpleString(f"{quote}{text}{quote}")

    def _respelled(self, original: cst.CSTNode, updated: Any) -> Any:
        end = self._end(original)
        for edit in self.strings:
            if edit.start < end <= edit.end and respelled(updated.value) != updated.value:
                self.pending.discard(edit)
                return updated.with_changes(value=respelled(updated.value))
        return updated

    leave_SimpleString = leave_FormattedStringText = _respelled  # type: ignore[assignment]

    def visit_FormattedString(self, node: cst.FormattedString) -> None:
        self.outer_quotes.append(node.end)

    def leave_FormattedString(self, original_node: cst.FormattedString, updated_node: Any) -> Any:
        self.outer_quotes.pop()
        return updated_node

    def _replaced(self, original: cst.CSTNode, updated: Any) -> Any:
        edit = self.by_end.get(("expression", self._end(original)))
        starts_there = edit and self.get_metadata(PositionProvider, original).start.line == edit.start[0]
        is_whole = edit and (isinstance(original, cst.Attribute) or not edit.text.startswith('"'))
        if not (edit and starts_there and is_whole and self._take("expression", original)):
            return updated
        new = self._literal(edit.text.strip('"')) if edit.text.startswith('"') else cst.parse_expression(edit.text)
        return new.with_changes(lpar=updated.lpar, rpar=updated.rpar)

    leave_Attribute = _replaced  # type: ignore[assignment]

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> Any:
        edit = self._take("name", original_node)
        return updated_node.with_changes(value=edit.text) if edit else self._replaced(original_node, updated_node)

    def leave_Call(self, original_node: cst.Call, updated_node: cst.Call) -> cst.Call:
        edit = self._take("argument", original_node)
        if edit is None:
            return updated_node
        first = cst.Arg(self._literal(edit.text))
        if updated_node.args and isinstance(updated_node.whitespace_before_args, cst.ParenthesizedWhitespace):
            line_break = updated_node.whitespace_before_args.with_changes(
                first_line=cst.TrailingWhitespace(), empty_lines=[]
            )
            first = first.with_changes(comma=cst.Comma(whitespace_after=line_break))
        return updated_node.with_changes(args=[first, *updated_node.args])

    def _import(self, original: cst.CSTNode, updated: Any) -> Any:
        edit = self._take("import", original)
        return _ported_import(updated, edit.text) if edit else updated

    leave_Import = leave_ImportFrom = _import  # type: ignore[assignment]


def _imported(line: cst.CSTNode) -> Iterator[str]:
    for statement in line.body if isinstance(line, cst.SimpleStatementLine) else ():
        if isinstance(statement, cst.Import):
            yield from (_dotted(alias.name) for alias in statement.names)
        elif isinstance(statement, cst.ImportFrom) and not statement.relative:
            names = [] if isinstance(statement.names, cst.ImportStar) else statement.names
            yield _dotted(statement.module)
            yield from (f"{_dotted(statement.module)}.{_dotted(alias.name)}" for alias in names)


def _imports(line: cst.CSTNode, package: str) -> bool:
    return any(is_under(name, package) for name in _imported(line))


def _inserted(block: Sequence[Any], index: int) -> list[Any]:
    return [*block[:index], cst.SimpleStatementLine([_ADDED]), *block[index:]]


def _beside_torch(block: Sequence[Any]) -> list[Any] | None:
    """After the block's first imports of torch, since what comes before them may set the environment."""
    index = next((index for index, line in enumerate(block) if _imports(line, "torch")), None)
    if index is None:
        return None
    while index < len(block) and _imports(block[index], "torch") and not _imports(block[index], "torch.npu"):
        line = block[index]
        if not all(matchers.matches(statement, _IMPORTS) for statement in line.body):  # import torch; x.npu()
            return [*block[:index], line.with_changes(body=[_ADDED, *line.body]), *block[index + 1 :]]
        index += 1
    if index < len(block) and _imports(block[index], "torch.npu"):
        added = cst.SimpleStatementLine([_ADDED], leading_lines=block[index].leading_lines)
        return [*block[:index], added, block[index].with_changes(leading_lines=[]), *block[index + 1 :]]
    return _inserted(block, index)


class _NestedImports(cst.CSTTransformer):
    """For a file that imports torch only inside functions or conditions."""

    has_added = False

    def visit_If(self, node: cst.If) -> bool:
        return not _dotted(node.test).endswith("TYPE_CHECKING")

    def leave_IndentedBlock(self, original_node: cst.IndentedBlock, updated_node: cst.IndentedBlock) -> Any:
        body = _beside_torch(updated_node.body)
        self.has_added |= body is not None
        return updated_node.with_changes(body=body or updated_node.body)


def _with_torch_npu(module: cst.Module, is_needed: bool) -> cst.Module:
    plain_import = matchers.Import(
        names=[matchers.ZeroOrMore(), matchers.ImportAlias(matchers.Name("torch_npu"), None), matchers.ZeroOrMore()]
    )
    outside = (line for line in module.body if not isinstance(line, cst.FunctionDef | cst.ClassDef))
    if any(matchers.findall(line, plain_import) for line in outside):
        return module
    if body := _beside_torch(module.body):
        return module.with_changes(body=body)
    if matchers.findall(module, plain_import):
        return module
    nested = _NestedImports()
    changed = module.visit(nested)
    if nested.has_added or not is_needed:
        return changed
    index = 0 if module.get_docstring() is None else 1
    while index < len(module.body) and matchers.matches(module.body[index], matchers.SimpleStatementLine([_IMPORTS])):
        index += 1
    return module.with_changes(body=_inserted(module.body, index))


def rewritten(file: Scanned) -> Source:
    source = file.source
    edits = {edit for use in file.uses for edit in use.edits}
    if not edits:
        return source
    try:
        module = cst.parse_module(source.text)
        if module.code != source.text or source.text.encode(source.encoding) != source.path.read_bytes():
            raise CannotRewrite("the layout or the bytes would not be kept")
        editor = _Editor(source, edits)
        module = MetadataWrapper(module, unsafe_skip_copy=True).visit(editor)
        if editor.pending:
            raise CannotRewrite(f"line {min(edit.start[0] for edit in editor.pending)} must be changed by hand")
        text = _with_torch_npu(module, any(use.needs_torch_npu for use in file.uses if use.edits)).code
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(text)
    except (cst.ParserSyntaxError, cst.CSTValidationError, SyntaxError, RecursionError):
        raise CannotRewrite("there is syntax that LibCST cannot handle") from None
    return replace(source, text=text)


def changes(scanned: Sequence[Scanned]) -> Iterator[tuple[Source, Source]]:
    """Each file that changes, before and after. If one cannot, those that go with it are held too."""
    for program in programs(scanned):
        pairs = []
        try:
            for file in program:
                pairs.append((file.source, rewritten(file)))
        except CannotRewrite as error:
            for each in program:
                hold(each, f"in {file.source.name} {error}")
            continue
        yield from ((before, after) for before, after in pairs if after != before)


def save(source: Source) -> None:
    with files.replacing(source.path, binary=True) as file:
        file.write(source.text.encode(source.encoding))


def diff(before: Source, after: Source) -> bytes:
    """In the file's own bytes, and of a link's target, so that `git apply` and `patch -p1` take it."""
    name = os.fsencode(os.path.relpath(os.path.realpath(before.path)).replace(os.sep, "/"))
    if b" " in name:
        name += b"\t"
    old, new = (io.BytesIO(each.text.encode(each.encoding)).readlines() for each in (before, after))
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, b"a/" + name, b"b/" + name)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
