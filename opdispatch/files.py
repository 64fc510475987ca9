"""Writing users' files so that a failure loses nothing."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from opdispatch.errors import DispatchError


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
            draft.replace(target)
    except OSError as error:
        raise DispatchError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if not is_special:
            with contextlib.suppress(OSError):
                draft.unlink()
