"""Compiling device_hooks.cpp once for each build of PyTorch, and keeping the library."""

import contextlib
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from opdispatch.core.errors import DispatchError

SOURCE = Path(__file__).with_name("device_hooks.cpp")
COMPILERS = ("c++", "g++", "clang++")
HOW_TO_INSTALL = "install g++ (`apt install g++`, `dnf install gcc-c++` or `conda install cxx-compiler`), or set CXX"
LINES_OF_ERRORS = 10

# c10::Error's constructor, as it is named where std::string has the layout from before C++11.
OLD_ABI_SYMBOL = b"_ZN3c105ErrorC1ENS_14SourceLocationESs"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _compiler(version: str) -> list[str]:
    chosen = shlex.split(os.environ.get("CXX", ""))
    for command in [chosen] if chosen else [[name] for name in COMPILERS]:
        if shutil.which(command[0]):
            return command
    missing = f"CXX names {chosen[0]}, which is not there" if chosen else "there is none"
    raise DispatchError(f"on torch {version} check needs a C++ compiler once, and {missing}; {HOW_TO_INSTALL}")


def _flags(torch_folder: Path) -> list[str]:
    """pip keeps the headers and libraries in the package. conda keeps them in its prefix, and links to the latter."""
    core = torch_folder / "lib" / ("libc10.dylib" if sys.platform == "darwin" else "libc10.so")
    if not core.exists():
        raise DispatchError(f"cannot build the device without {core}; use torch 2.10 or later, which needs no build")
    libraries = core.resolve().parent
    headers = libraries.parent / "include"
    has_old_abi = OLD_ABI_SYMBOL in core.read_bytes()
    abi = f"-D_GLIBCXX_USE_CXX11_ABI={0 if has_old_abi else 1}"
    return ["-std=c++17", "-shared", "-fPIC", "-w", abi, f"-I{headers}", f"-L{libraries}", "-lc10", "-ltorch_cpu"]


def _compile(torch_folder: Path, version: str, library: Path) -> None:
    command = [*_compiler(version), str(SOURCE), "-o", str(library), *_flags(torch_folder)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        errors = "\n".join(done.stderr.splitlines()[:LINES_OF_ERRORS])
        problem = f"{command[0]} could not build the device for torch {version}, which takes C++17 and torch's headers"
        raise DispatchError(f"{problem}; {HOW_TO_INSTALL}. It said:\n{errors}")


def _caches() -> Iterator[Path]:
    """The user's cache, and then a place for those whose home is read-only, as in many containers."""
    yield Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "opdispatch")
    temporary = Path(tempfile.gettempdir(), f"opdispatch-cache-{os.getuid()}")
    temporary.mkdir(mode=0o700, exist_ok=True)
    if temporary.lstat().st_uid == os.getuid():  # code is loaded from it, so it must not be another user's
        yield temporary


def _intact_library(folder: Path) -> Path | None:
    """A library is named by its digest, since loading a damaged one can crash the process."""
    for library in folder.glob("*.so"):
        with contextlib.suppress(OSError):
            if library.stem == _digest(library.read_bytes()):
                return library
    return None


def _build_in(folder: Path, torch_folder: Path, version: str) -> Path:
    from filelock import FileLock  # PyTorch depends on it

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"), tempfile.TemporaryDirectory(dir=folder) as drafts:
        if library := _intact_library(folder):  # another rank held the lock first
            return library
        draft = Path(drafts, "draft.so")
        _compile(torch_folder, version, draft)
        return draft.replace(folder / f"{_digest(draft.read_bytes())}.so")


def device_hooks(torch_folder: Path, version: str) -> Path:
    """The library for this PyTorch. Machines that share a home may differ in their processor and C library."""
    machine = repr((platform.machine(), platform.libc_ver(), _flags(torch_folder))).encode()
    build = _digest(SOURCE.read_bytes() + (torch_folder / "version.py").read_bytes() + machine)
    with contextlib.suppress(OSError):
        for cache in _caches():
            folder = cache / f"torch-{version}-{build}"
            with contextlib.suppress(OSError):
                return _intact_library(folder) or _build_in(folder, torch_folder, version)
    raise DispatchError(f"cannot keep the device built for torch {version}; set XDG_CACHE_HOME to a writable folder")
