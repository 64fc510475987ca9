"""Which line of the user's code, and of a library under it, is running."""

import contextlib
import dis
import functools
import linecache
import os
import site
import sys
import sysconfig
from pathlib import Path
from types import CodeType, FrameType
from typing import NamedTuple

from opdispatch.checking.reports import Place

USER, LIBRARY, TORCH, OURS = range(4)

_OWN_FOLDER = str(Path(__file__).parents[1]) + os.sep
_STANDARD = sysconfig.get_path("stdlib") + os.sep
_INSTALLED = tuple(folder + os.sep for folder in (*site.getsitepackages(), site.getusersitepackages()))
_START = os.getcwd()  # the script may change it


class Site(NamedTuple):
    file: str
    line: int
    library: tuple[str, int] | None = None
    backward: bool = False


@functools.lru_cache(4096)
def owner(file: str) -> int:
    if file.startswith((_OWN_FOLDER, "<frozen")):
        return OURS
    if file.startswith("<"):
        return USER if file.startswith(("<stdin", "<ipython", "<python")) else OURS
    installed = next((folder for folder in _INSTALLED if file.startswith(folder)), None)
    if installed is None:
        return OURS if file.startswith((_STANDARD, sysconfig.get_path("scripts") + os.sep)) else USER
    package = file[len(installed) :].partition(os.sep)[0].removesuffix(".py")
    return TORCH if package == "torch" else USER if package == _main_package() else LIBRARY


def _main_package() -> str | None:
    """The installed package that `-m` runs, which is the user's code unless it only starts other code."""
    spec = getattr(sys.modules.get("__main__"), "__spec__", None)
    name = spec.name.partition(".")[0] if spec else None
    return None if name in ("pytest", "accelerate", "ipykernel_launcher", "IPython") else name


def _owner_of(frame: FrameType) -> int:
    # `python -c` and exec share one file name with the code that dataclasses generate.
    if frame.f_code.co_filename == "<string>" and frame.f_globals.get("__name__") == "__main__":
        return USER
    return owner(frame.f_code.co_filename)


def here() -> Site:
    """The innermost line of the user's, and the innermost under it, preferring any other library to torch."""
    frame: FrameType | None = sys._getframe(1)
    under, under_owner = None, OURS
    while frame is not None:
        whose = _owner_of(frame)
        if whose == USER:
            return Site(frame.f_code.co_filename, frame.f_lineno, under)
        if whose < under_owner:
            under, under_owner = (frame.f_code.co_filename, frame.f_lineno), whose
        frame = frame.f_back
    return Site(*under or ("<unknown>", 0))


def caller(beyond: int = OURS) -> FrameType:
    """The innermost frame that is not ours, nor torch's if `beyond` is TORCH."""
    frame = sys._getframe(1)
    while frame.f_back is not None and _owner_of(frame) >= beyond:
        frame = frame.f_back
    return frame


def is_users(frame: FrameType) -> bool:
    return _owner_of(frame) == USER


@functools.lru_cache(4096)
def callee(code: CodeType, offset: int) -> str:
    """The name of what the instruction at this offset calls, such as `reshape`, or else the instruction's own."""
    *earlier, current = (each for each in dis.get_instructions(code) if each.offset <= offset)
    if "CALL" not in current.opname or current.positions is None:
        return current.opname
    # A call and the look-up of its function start at the same place in the source.
    start = current.positions.lineno, current.positions.col_offset
    for each in reversed(earlier):
        if each.opname.startswith("LOAD") and each.positions and each.positions[::2] == start:
            return str(each.argval)
    return current.opname


@functools.lru_cache(4096)
def has_branch(code: CodeType, line: int) -> bool:
    instructions = (each for each in dis.get_instructions(code) if each.positions and each.positions.lineno == line)
    return any("JUMP" in each.opname and "_IF_" in each.opname for each in instructions)


def short_path(file: str) -> str:
    """Relative to where the run started or to the installed packages, so that reports compare across machines."""
    for folder in (*_INSTALLED, os.environ.get("OPDISPATCH_CHECK_ROOT", _START)):
        with contextlib.suppress(ValueError):
            return Path(file).relative_to(folder).as_posix()
    return file


def place(site: Site) -> Place:
    return Place(short_path(site.file), site.line, linecache.getline(site.file, site.line).strip()[:400])
