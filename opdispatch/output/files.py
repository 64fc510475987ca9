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

T = TypeVar("T")
MAX_BYTES = 2 << 30


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str], binary: bool = False) -> Iterator[IO[Any]]:
    """Open a file that takes the place of `path` only once it is complete."""
    target = Path(os.path.realpath(path))
    # A pipe or a device such as /dev/stdout cannot be replaced.
    is_special = os.path.exists(path) and not os.path.isfile(path)
    draft = Path(path) if is_special else target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("wb") if binary else draft.open("w", encoding="utf-8", newline="") as file:
            yield file
        if not is_special:
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise DispatchError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if not is_special:
            with contextlib.suppress(OSError):
                draft.unlink()


def require_writable(paths: Iterable[Path | None], spared: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, outputs that cannot be written or that would replace an input or each other."""
    taken = {path.resolve() for path in spared}
    for path in filter(None, paths):
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise DispatchError(f"cannot write {path}: {'it is a folder' if path.is_dir() else 'no such folder'}")
        if path.resolve() in taken and (path.is_file() or not path.exists()):
            raise DispatchError(f"cannot write {path}: it is also an input or another output")
        taken.add(path.resolve())


def read_text(path: str | os.PathLike[str], noun: str) -> str:
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise DispatchError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GiB")
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DispatchError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise DispatchError(f"{path} is not a {noun}: it is not UTF-8 text") from None
    if not text or text.isspace():
        raise DispatchError(f"{path} is empty")
    return text


def parse_versioned(text: str, path: str | os.PathLike[str], model: type[T], noun: str, version: int) -> T:
    """A JSON object with a `version`, validated by pydantic, which refuses more than 200 levels of nesting."""
    from pydantic import TypeAdapter, ValidationError

    stated = re.search(r'(?<!\\)"version"\s*:\s*(\d{1,9}(?:\.\d{1,9})?)', text)
    if stated and float(stated[1]) != version:
        raise DispatchError(f"{path} has version {stated[1]}, and this release reads {version}")
    try:
        result = TypeAdapter(model).validate_json(text)
    except ValidationError as invalid:
        problem = invalid.errors(include_input=False)[0]
        place = ".".join(map(str, problem["loc"]))
        raise DispatchError(f"{path} is not a complete {noun}: {place}{': ' * bool(place)}{problem['msg']}") from None
    if not stated:
        raise DispatchError(f"{path} is not a {noun}: it has no version")
    return result
