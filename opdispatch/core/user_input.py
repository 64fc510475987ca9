"""What callers hand in: naming a value of the wrong type, taking a path, and turning a file's bytes into text."""

import os
from pathlib import Path
from typing import Any

from opdispatch.core.errors import DispatchError

# Tried in order where there is no byte order mark. GB18030 includes GBK, and Latin-1 takes any bytes.
ENCODINGS = ("utf-8", "gb18030", "windows-1252", "latin-1")
DECODING_BYTES_PER_BYTE = 6


def described(value: Any) -> str:
    """Such as `a list` or `a torch.Tensor`. Several libraries have a Tensor, so the package is named too."""
    if value is None:
        return "None"
    package = type(value).__module__.partition(".")[0]
    name = type(value).__name__
    if package not in ("builtins", "__main__"):
        name = f"{package}.{name}"
    article = "an" if name[0].lower() in "aeiou" else "a"
    return f"{article} {name}"


def as_path(path: Any) -> Path:
    if not isinstance(path, str | bytes | os.PathLike):
        raise DispatchError(f"the path must be a str or a pathlib.Path, not {described(path)}; pass the file's name")
    name = os.fsdecode(path)
    if "\0" in name:
        raise DispatchError(f"the path {name!r:.80} holds a NUL character; pass the file's name, not its contents")
    return Path(name)


def decoded(content: bytes) -> str:
    """The text of a file as an editor, a spreadsheet or a shell saved it, with plain line ends."""
    from bs4 import UnicodeDammit

    if not content:
        return ""
    # The library takes a lack of memory for a wrong encoding. Asking first, which touches no page, raises it.
    bytes(DECODING_BYTES_PER_BYTE * len(content))
    text = UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")
