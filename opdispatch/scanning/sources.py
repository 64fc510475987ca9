"""Finding Python files, and reading them as Python does."""

import io
import os
import re
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from opdispatch.core.errors import DispatchError
from opdispatch.reports.model import Unread
from opdispatch.reports.sites import short_path

SUFFIXES = (".py", ".pyw")
SKIPPED_FOLDERS = ("__pycache__", "node_modules", "site-packages", "dist-packages")
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
MAX_MIB = 32

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


@dataclass(frozen=True)
class Source:
    path: Path
    text: str  # with its own line endings
    encoding: str  # utf-8-sig if it has a byte order mark

    @property
    def name(self) -> str:
        return name_of(self.path)

    def lines(self) -> list[str]:
        """As Python counts them: str.splitlines would also break at a form feed."""
        return _LINE.findall(self.text)


def name_of(path: str | Path) -> str:
    return short_path(os.path.abspath(path))


def read(path: Path) -> Source:
    if path.stat().st_size > MAX_MIB << 20:
        raise ValueError(f"it is larger than the limit of {MAX_MIB} MiB")
    content = path.read_bytes()
    encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
    return Source(path, content.decode(encoding), encoding)


def _is_skipped(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in SKIPPED_FOLDERS:
        return True
    return any(os.path.exists(folder / mark) for mark in ENVIRONMENT_MARKS)


def _files_under(top: Path, unread: list[Unread]) -> Iterator[Path]:
    def note(error: OSError) -> None:
        unread.append(Unread(name_of(error.filename), 0, str(error.strerror)))

    for folder, folders, names in os.walk(top, onerror=note):
        folders[:] = sorted(name for name in folders if not _is_skipped(Path(folder, name)))
        paths = (Path(folder, name) for name in sorted(names) if name.endswith(SUFFIXES) and not name.startswith("."))
        yield from filter(os.path.isfile, paths)


def python_files(paths: Sequence[Path]) -> tuple[list[Path], list[Unread]]:
    """Each file once, and the folders that could not be listed. A file that is named is taken whatever its suffix."""
    by_real_path: dict[str, Path] = {}
    unread: list[Unread] = []
    for path in paths:
        if not os.path.exists(path):
            raise DispatchError(f"cannot read {path}: no such file or folder")
        if path.suffix == ".ipynb":
            raise DispatchError(f"{path} is a notebook; scan the script that `jupyter nbconvert --to script` gives")
        for file in _files_under(path, unread) if path.is_dir() else [path]:
            by_real_path.setdefault(os.path.realpath(file), file)
    return list(by_real_path.values()), unread
