"""Scanning files, and judging together those that import each other."""

import ast
import functools
import re
import symtable
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opdispatch.registry.porting import porting
from opdispatch.registry.target import Target
from opdispatch.reports.ignores import Ignores
from opdispatch.reports.model import Finding, Unread
from opdispatch.reports.sites import LONGEST_SOURCE, encodable
from opdispatch.scanning import calls, names, packages, sources, strings
from opdispatch.scanning.sources import Source
from opdispatch.scanning.tree import Tree
from opdispatch.scanning.uses import Use

TRANSFER = "transfer_to_npu"


@dataclass(eq=False)
class Scanned:
    """A file in which something may need porting."""

    source: Source
    uses: list[Use]
    imported: set[str]  # each part of each dotted name

    @functools.cached_property
    def module(self) -> str:
        path = self.source.path.absolute()
        return path.parent.name if path.stem == "__init__" else path.stem

    def findings(self, arch: str) -> Iterator[Finding]:
        """One for each message on each line."""
        lines, file = self.source.lines(), self.source.name
        alike: dict[tuple[int, str], list[Use]] = defaultdict(list)
        for use in self.uses:
            alike[use.line, use.message].append(use)
        for (line, message), uses in sorted(alike.items()):
            use = uses[0]
            finding = Finding(use.kind, arch, use.aten, use.op, None, 1, file, line, encodable(message))
            source = lines[line - 1].strip()[:LONGEST_SOURCE]
            yield replace(finding, source=source, fix=use.fix, ran=False, fixable=all(each.edits for each in uses))


@functools.cache
def _telltales() -> tuple[frozenset[str], re.Pattern[str]]:
    """Whole words, and parts of words. A file with none of them has no finding."""
    facts = porting()
    dotted = [*facts.calls, *facts.methods, *facts.packages, *facts.by_hand, *facts.cuda_by_default, TRANSFER]
    words = frozenset(name.rpartition(".")[2] for name in dotted)
    return words, re.compile(r"cuda|CUDA|nccl|NCCL|cud?['\"]|\[5[:\]]")


def may_have_findings(text: str) -> bool:
    words, parts = _telltales()
    return bool(parts.search(text)) or not words.isdisjoint(re.findall(r"\w+", text))


def scan_source(source: Source, target: Target) -> Scanned | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of bad escapes, which are not our concern
        if not may_have_findings(source.text):
            symtable.symtable(source.text, source.name, "exec")  # the quickest proof that it parses
            return None
        tree = Tree(ast.parse(source.text, source.name))
    uses = [*strings.uses(tree), *names.uses(tree), *packages.uses(tree), *calls.uses(tree, target)]
    return Scanned(source, uses, {part for _, path in tree.imports for part in path.split(".")})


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
    if any(TRANSFER in file.imported for file in program):
        for file in program:
            file.uses = [use for use in file.uses if use.survives_transfer]
    obstacles = (f"{file.source.name}:{use.line}" for file in program for use in file.uses if use.holds_others)
    if obstacle := next(obstacles, None):
        for file in program:
            hold(file, f"it must change together with {obstacle}")


def scan_files(paths: Iterable[Path], target: Target) -> tuple[list[Scanned], list[Unread]]:
    files, unread = [], []
    for path in paths:
        try:
            if file := scan_source(sources.read(path), target):
                files.append(file)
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
    for program in programs([file for file in files if file.uses or TRANSFER in file.imported]):
        judge_together(program)
    return [file for file in files if file.uses], unread


def rescanned(files: Sequence[Scanned], target: Target) -> list[Scanned]:
    """After a rewrite, with the lines as they now are. A file that was left alone keeps its reasons."""
    return [_rescan(file, target) for file in files]


def _rescan(file: Scanned, target: Target) -> Scanned:
    source = sources.read(file.source.path)
    if source == file.source:
        return file
    result = scan_source(source, target) or Scanned(source, [], set())
    judge_together([result])
    return result
