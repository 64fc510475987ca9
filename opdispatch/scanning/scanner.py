"""Scanning files, and judging together those that import each other."""

import ast
import bisect
import contextlib
import functools
import gc
import os
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opdispatch.registry.target import Target
from opdispatch.reports.ignores import Ignores
from opdispatch.reports.model import Finding, Unread
from opdispatch.reports.sites import LONGEST_SOURCE, encodable
from opdispatch.scanning import calls, names, packages, sources, strings
from opdispatch.scanning.sources import Source
from opdispatch.scanning.telltales import TRANSFER, may_have_findings
from opdispatch.scanning.tree import Tree
from opdispatch.scanning.uses import Use

# A file without a telltale has no finding. In a larger scan than this, it is not even parsed.
PARSES_ALL_UP_TO_BYTES = 2 << 20


@dataclass(eq=False)
class Scanned:
    """A file in which something may need porting."""

    source: Source
    uses: list[Use]
    imported: set[str]  # each part of each dotted name
    statement_starts: list[int]
    is_transferred: bool = False  # its program imports transfer_to_npu

    @functools.cached_property
    def module(self) -> str:
        path = self.source.path.absolute()
        return path.parent.name if path.stem == "__init__" else path.stem

    def lines_by_statement(self) -> dict[int, set[int]]:
        """For each line of a statement that has findings, the lines of those."""
        bounds = [*self.statement_starts, len(self.source.lines()) + 1]
        result: dict[int, set[int]] = {}
        for use in self.uses:
            index = bisect.bisect(bounds, use.line)
            lines = result.get(use.line, set())
            lines.add(use.line)
            result |= dict.fromkeys(range(bounds[index - 1], bounds[index]), lines)
        return result

    def findings(self, arch: str) -> Iterator[Finding]:
        """One for each message on each line."""
        lines, file = self.source.lines(), self.source.name
        alike: dict[tuple[int, str], list[Use]] = defaultdict(list)
        for use in self.uses:
            if not use.is_annotation:
                alike[use.line, use.message].append(use)
        for (line, message), uses in sorted(alike.items()):
            use = uses[0]
            finding = Finding(use.kind, arch, use.aten, use.op, None, 1, file, line, encodable(message), code=use.code)
            source = lines[line - 1].strip()[:LONGEST_SOURCE]
            yield replace(finding, source=source, fix=use.fix, ran=False, fixable=all(each.edits for each in uses))


@contextlib.contextmanager
def _parsing() -> Iterator[None]:
    """Without warnings of bad escapes, and without the collector, which would walk each tree again and again."""
    with warnings.catch_warnings(), contextlib.ExitStack() as stack:
        warnings.simplefilter("ignore")
        if gc.isenabled():
            gc.disable()
            stack.callback(gc.enable)
        yield


def scan_source(source: Source, target: Target) -> Scanned:
    with _parsing():
        tree = Tree(ast.parse(source.text, source.name))
        uses = [*strings.uses(tree), *names.uses(tree), *packages.uses(tree), *calls.uses(tree, target)]
    if not any(use.edits for use in uses if not use.is_annotation):
        uses = [use for use in uses if not use.is_annotation]
    imported = {part for _, path in tree.imports for part in path.split(".")}
    return Scanned(source, uses, imported, tree.statement_starts() if uses else [])


def programs(files: Sequence[Scanned]) -> Iterator[list[Scanned]]:
    """The files in groups that imports join, since a device's name passes from one to another."""
    left = list(files)
    while left:
        program = [left.pop(0)]
        for file in program:
            program += [each for each in left if file.module in each.imported or each.module in file.imported]
            members = set(program)
            left = [each for each in left if each not in members]
        yield program


def _held(use: Use, reason: str) -> Use:
    return replace(use, edits=(), fix=f"{use.fix}; it is not rewritten, since {reason}") if use.edits else use


def hold(file: Scanned, reason: str) -> None:
    file.uses = [_held(use, reason) for use in file.uses]


def spare_ignored(file: Scanned, ignores: Ignores) -> None:
    """Keep rewrites off what a comment ignores."""
    kinds = ignores.read(file.source.name)
    spared = [use for use in file.uses if use.edits and use.kind in kinds.get(use.line, ())]
    if spared and any(edit.action == "import" for use in file.uses for edit in use.edits):
        hold(file, f"an import would change what the ignored line {spared[0].line} means")
    else:
        file.uses = [replace(use, edits=()) if use in spared else use for use in file.uses]


def judge_together(program: Sequence[Scanned]) -> None:
    if any(file.is_transferred or TRANSFER in file.imported for file in program):
        for file in program:
            file.is_transferred = True
            file.uses = [use for use in file.uses if use.survives_transfer]
    obstacles = (f"{file.source.name}:{use.line}" for file in program for use in file.uses if use.holds_others)
    if obstacle := next(obstacles, None):
        for file in program:
            hold(file, f"it must change together with {obstacle}")


def _size(path: Path) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def scan_files(
    paths: Sequence[Path], target: Target, is_one_program: bool = False
) -> tuple[list[Scanned], list[Unread]]:
    files, unread = [], []
    parses_all = sum(map(_size, paths)) <= PARSES_ALL_UP_TO_BYTES
    for path in paths:
        try:
            source = sources.read(path)
            if parses_all or may_have_findings(source.text):
                files.append(scan_source(source, target))
        except SyntaxError as error:
            unread.append(
                Unread(sources.name_of(path), error.lineno or 0, encodable(f"it does not parse: {error.msg}"))
            )
        except OSError as error:
            unread.append(Unread(sources.name_of(path), 0, str(error.strerror)))
        except (RecursionError, MemoryError):
            unread.append(Unread(sources.name_of(path), 0, "it is nested too deeply"))
        except (ValueError, LookupError) as error:  # bytes that its encoding lacks, or a codec that is not for text
            unread.append(Unread(sources.name_of(path), 0, encodable(str(error))))
    concerned = [file for file in files if file.uses or TRANSFER in file.imported]
    for program in [concerned] if is_one_program else programs(concerned):
        judge_together(program)
    return [file for file in files if file.uses], unread


def rescanned(files: Sequence[Scanned], target: Target) -> list[Scanned]:
    """After a rewrite, with the lines as they now are. A file that was left alone keeps its reasons."""
    return [_rescan(file, target) for file in files]


def _rescan(file: Scanned, target: Target) -> Scanned:
    source = sources.read(file.source.path)
    if source == file.source:
        return file
    result = scan_source(source, target)
    result.is_transferred = file.is_transferred
    judge_together([result])
    return result
