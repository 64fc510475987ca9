"""Users' files: writing them so that a failure loses nothing, and reading them with clear errors."""

import contextlib
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

from opdispatch.core.errors import DispatchError
from opdispatch.core.user_input import as_path, decoded

T = TypeVar("T")
MAX_GIB = 2
MAX_BYTES = MAX_GIB << 30
PARSING_BYTES_PER_CHARACTER = 10
LONGEST_DRAFT_STEM = 100  # characters, since a file's name has a limit


def _is_special(path: str | os.PathLike[str]) -> bool:
    """A pipe, or a device such as /dev/stdout, which cannot be replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:LONGEST_DRAFT_STEM]}.{secrets.token_hex(4)}.part")


@contextlib.contextmanager
def _draft_of(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Where to write. It becomes `path` unless an error is raised."""
    if _is_special(path):
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    draft = _draft_beside(target)
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _opened(path: Path, binary: bool) -> IO[Any]:
    if binary:
        return path.open("wb")
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")  # a file's name may not be UTF-8


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str], binary: bool = False) -> Iterator[IO[Any]]:
    """Open a file that takes the place of `path` only once it is complete."""
    try:
        with _draft_of(as_path(path)) as draft, _opened(draft, binary) as file:
            yield file
    except OSError as error:
        raise DispatchError(f"cannot write {path}: {error.strerror}") from None


def write_json_list(file: IO[str], blocks: Iterable[list[str]]) -> None:
    """Items that are JSON already, one to a line. They come some at a time, so that not all are in memory."""
    file.write("[")
    separator = "\n"
    for items in blocks:
        file.write(separator)
        separator = ",\n"
        file.write(separator.join(items))
    file.write("\n]")


def _try_writing(path: Path) -> None:
    """Writes a draft and removes it. A pipe is left unopened, since its reader would take that for the end."""
    if _is_special(path):
        if not os.access(path, os.W_OK):
            raise DispatchError(f"cannot write {path}: Permission denied")
        return
    draft = _draft_beside(Path(os.path.realpath(path)))
    try:
        draft.write_bytes(b"\n")
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _require_writable(path: Path, taken: set[str]) -> None:
    if path.is_dir():
        raise DispatchError(f"cannot write {path}: it is a folder")
    target = os.path.realpath(path)
    if not os.path.isdir(os.path.dirname(target)):
        raise DispatchError(f"cannot write {path}: no such folder")
    if target in taken and not _is_special(path):
        raise DispatchError(f"cannot write {path}: it is also an input or another output")
    _try_writing(path)


def require_writable(paths: Iterable[Path | None], spared: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, outputs that cannot be written or that would replace an input or each other."""
    taken = set(map(os.path.realpath, spared))
    for path in filter(None, paths):
        try:
            _require_writable(path, taken)
        except OSError as error:
            raise DispatchError(f"cannot write {path}: {error.strerror}") from None
        taken.add(os.path.realpath(path))


def read_text(path: str | os.PathLike[str], noun: str) -> str:
    try:
        if as_path(path).stat().st_size > MAX_BYTES:
            raise DispatchError(f"{path} is larger than the limit of {MAX_GIB} GiB")
        text = decoded(as_path(path).read_bytes())
    except OSError as error:
        raise DispatchError(f"cannot read {path}: {error.strerror}") from None
    if "\0" in text:
        raise DispatchError(f"{path} is not a {noun}: it is not text; save it as plain text in UTF-8")
    if not text or text.isspace():
        raise DispatchError(f"{path} is empty")
    return text


def parse_versioned(text: str, path: str | os.PathLike[str], model: type[T], noun: str, version: int) -> T:
    """A JSON object with a `version`, validated by pydantic, which refuses more than 200 levels of nesting."""
    from pydantic import TypeAdapter, ValidationError

    stated = re.search(r'(?<!\\)"version"\s*:\s*(\d{1,9}(?:\.\d{1,9})?)', text)
    if stated and float(stated[1]) != version:
        raise DispatchError(f"{path} has version {stated[1]}, and this release reads {version}")
    # pydantic aborts the process when memory runs out. Asking first, which touches no page, gives a MemoryError.
    bytes(PARSING_BYTES_PER_CHARACTER * len(text))
    try:
        result = TypeAdapter(model).validate_json(text)
    except ValidationError as invalid:
        problem = invalid.errors(include_input=False)[0]
        place = ".".join(map(str, problem["loc"]))
        cause = f"{place}: {problem['msg']}" if place else problem["msg"]
        raise DispatchError(f"{path} is not a complete {noun}: {cause}") from None
    if not stated:
        raise DispatchError(f"{path} is not a {noun}: it has no version, or one that is not a number")
    return result
