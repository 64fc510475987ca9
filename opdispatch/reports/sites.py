"""Which line of the user's code, and of a library under it, is running."""

import contextlib
import functools
import linecache
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import NamedTuple

from opdispatch.reports.model import Place

# Whose code a file is, from the nearest to the user to the farthest. The standard library counts as ours.
USER, LIBRARY, TORCH, OURS = range(4)

LONGEST_SOURCE = 400  # characters of a line that a finding keeps
REMEMBERED_FILES = 4096

_OWN_FOLDER = str(Path(__file__).parents[1]) + os.sep
_STANDARD = sysconfig.get_path("stdlib") + os.sep
_INSTALLED = tuple(folder + os.sep for folder in (*site.getsitepackages(), site.getusersitepackages()))
_SCRIPTS = sysconfig.get_path("scripts") + os.sep
_START = os.getcwd()  # the script may change it


class Site(NamedTuple):
    file: str
    line: int
    library: tuple[str, int] | None = None
    backward: bool = False


@functools.lru_cache(REMEMBERED_FILES)
def owner(file: str) -> int:
    if file.startswith((_OWN_FOLDER, "<frozen")):
        return OURS
    if file.startswith("<"):
        return USER if file.startswith(("<stdin", "<ipython", "<python")) else OURS
    installed = next((folder for folder in _INSTALLED if file.startswith(folder)), None)
    if installed is None:
        return OURS if file.startswith((_STANDARD, _SCRIPTS)) else USER
    package = file[len(installed) :].partition(os.sep)[0].removesuffix(".py")
    if package == "typing_extensions":  # it wraps what is deprecated
        return OURS
    if package == "torch":
        return TORCH
    return USER if package == _main_package() else LIBRARY


def _main_package() -> str | None:
    """The installed package that `-m` runs, which is the user's code unless it only starts other code."""
    spec = getattr(sys.modules.get("__main__"), "__spec__", None)
    name = spec.name.partition(".")[0] if spec else None
    return None if name in ("pytest", "accelerate", "ipykernel_launcher", "IPython") else name


def owner_of(frame: FrameType) -> int:
    # `python -c` and exec share one file name with the code that dataclasses generate.
    if frame.f_code.co_filename == "<string>" and frame.f_globals.get("__name__") == "__main__":
        return USER
    return owner(frame.f_code.co_filename)


def _innermost_frames(frame: FrameType) -> Iterator[FrameType | None]:
    """Where to walk outwards from. A worker thread's callers go on with the main thread's, which waits for it."""
    yield frame
    main = threading.main_thread().ident
    if main is not None and main != threading.get_ident():
        yield sys._current_frames().get(main)


class _Owners(dict[str, int]):
    """By file, for the walks that every call on the device makes. `<string>` may be the user's: ask `owner_of`."""

    def __missing__(self, file: str) -> int:
        if len(self) > REMEMBERED_FILES:
            self.clear()
        return self.setdefault(file, USER if file == "<string>" else owner(file))


_owners = _Owners()


def here() -> Site:
    """The innermost line of the user's, and the innermost under it, preferring any other library to torch."""
    owners = _owners
    library_line = None
    library_owner = OURS
    for frame in _innermost_frames(sys._getframe(1)):
        while frame:
            if owners[frame.f_code.co_filename] < library_owner:
                whose = owner_of(frame)
                if whose == USER:
                    return Site(frame.f_code.co_filename, frame.f_lineno, library_line)
                if whose < library_owner:
                    library_line = (frame.f_code.co_filename, frame.f_lineno)
                    library_owner = whose
            frame = frame.f_back
    return Site("<unknown>", 0) if library_line is None else Site(*library_line)


def users_frame() -> FrameType | None:
    """The frame of the line that `here` gives."""
    for frame in _innermost_frames(sys._getframe(1)):
        while frame:
            if is_users(frame):
                return frame
            frame = frame.f_back
    return None


def caller(beyond: int = OURS) -> FrameType:
    """The innermost frame that is not ours, nor torch's if `beyond` is TORCH."""
    frame = sys._getframe(1)
    while frame.f_back is not None and owner_of(frame) >= beyond:
        frame = frame.f_back
    return frame


def has_users_under(code: CodeType) -> bool:
    """Whether the innermost running call of this code has gone on into the user's."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code is not code:
        if _owners[frame.f_code.co_filename] == USER and is_users(frame):
            return True
        frame = frame.f_back
    return False


def is_users(frame: FrameType) -> bool:
    return owner_of(frame) == USER


def encodable(text: str) -> str:
    """With the bytes of a name that is not UTF-8 spelled out, as in Python's tracebacks."""
    return text.encode(errors="backslashreplace").decode()


def short_path(file: str) -> str:
    """Relative to where the run started or to the installed packages, so that reports compare across machines."""
    for folder in (*_INSTALLED, os.environ.get("OPDISPATCH_CHECK_ROOT", _START)):
        with contextlib.suppress(ValueError):
            return encodable(Path(file).relative_to(folder).as_posix())
    return encodable(file)


def full_path(file: str, root: Path | None = None) -> Path:
    """The file that a short path stands for. `root` is where the run started, if it was not in this process."""
    if file.startswith("<"):
        return Path(file)
    folders = (root or os.environ.get("OPDISPATCH_CHECK_ROOT", _START), *_INSTALLED)
    paths = [Path(folder, file) for folder in folders]
    return next(filter(os.path.exists, paths), paths[0])


def place(site: Site) -> Place:
    source = linecache.getline(site.file, site.line).strip()
    return Place(short_path(site.file), site.line, source[:LONGEST_SOURCE])
