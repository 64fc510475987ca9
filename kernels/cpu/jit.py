"""Compiling: Numba's options and its disk cache, in one place."""

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from numba import types, vectorize
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError
from numba.extending import register_jitable

from opdispatch.core.errors import NO_KERNEL, DispatchError
from opdispatch.kernels.cpu.disk_cache import CheckedCache

Factory = Callable[..., Callable[..., Any]]

WORD = types.int64
WORDS = types.CPointer(WORD)
OPTIONS = {"error_model": "numpy", "_nrt": False}

# For helpers that kernels call. They stay plain functions, so a closure over one has a stable cache key.
inline: Callable[[Callable[..., Any]], Callable[..., Any]] = register_jitable(forceinline=True, **OPTIONS)

# Jobs hold bare addresses, so compiled code must live as long as the process.
_compiled: list[Any] = []

if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody releases.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


@functools.cache
def _sources_digest() -> bytes:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


@contextlib.contextmanager
def _blaming(function: Callable[..., Any]) -> Iterator[None]:
    try:
        yield
    except NumbaError as error:
        message = f"Numba cannot compile {function.__name__} for these dtypes; it may use arithmetic, `if` and `math`"
        raise DispatchError(message, NO_KERNEL) from error


@contextlib.contextmanager
def _keeping_interrupts() -> Iterator[None]:
    """Raise a Ctrl-C that arrived in one of llvmlite's finalisers or callbacks, where Python discards it."""
    interrupts = []

    def note(unraisable: Any) -> None:
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            interrupts.append(unraisable.exc_value)
        else:
            usual_hook(unraisable)

    with global_compiler_lock:  # so that only one thread replaces the hook
        usual_hook = sys.unraisablehook
        try:
            sys.unraisablehook = note
            yield
        finally:
            sys.unraisablehook = usual_hook
            if interrupts:
                raise interrupts[0] from None


users_function = functools.cache(inline)


@functools.cache
def users_ufunc(function: Callable[..., Any]) -> Callable[..., Any]:
    """A user's scalar function on whole arrays. Unlike ours it may branch, so NumPy cannot run it as it is."""
    # A ufunc would cast to the first loop that it compiled, so each mix of dtypes gets its own.
    for_dtypes = functools.cache(lambda *dtypes: vectorize(function))

    def on_arrays(*arrays: Any) -> Any:
        with _blaming(function):
            return for_dtypes(*(array.dtype for array in arrays))(*arrays)

    return on_arrays


def _compile(function: Callable[..., Any], signature: Any, variant: tuple[Any, ...]) -> int:
    # A name of its own gives each variant its own cache index, which processes cannot race on. The digest
    # retires it when any kernel source changes; Numba watches only the file that defines the function.
    labels = [f"{part.__module__}.{part.__name__}" if callable(part) else part for part in variant]
    digest = hashlib.sha256(_sources_digest() + repr(labels).encode()).hexdigest()[:16]
    function.__qualname__ = f"{function.__qualname__.partition('.')[0]}_{digest}"
    # Nothing would retire a cached kernel when a user's function changes.
    foreign = [
        part for part in variant if callable(part) and not str(part.__module__).startswith("opdispatch.kernels.")
    ]
    compiled: Any = CFunc(function, (signature.args, signature.return_type), locals={}, options=dict(OPTIONS))
    if not foreign:
        with contextlib.suppress(OSError, RuntimeError):  # no writable cache folder
            compiled._cache = CheckedCache(function)
    with _keeping_interrupts(), _blaming(foreign[0]) if foreign else contextlib.nullcontext():
        compiled.compile()
    _compiled.append(compiled)
    return compiled.address


def compiled(*parameters: Any) -> Callable[[Factory], Callable[..., int]]:
    """Turn a factory of functions into one that compiles each variant on first use and returns its address.

    The factory takes strings, numbers and `inline` functions. What it makes takes `parameters` and returns a word.
    """

    def decorate(factory: Factory) -> Callable[..., int]:
        @functools.cache
        def address(*variant: Any) -> int:
            # Numba's cache key is a pickle, which tells equal strings apart unless they are one object.
            variant = tuple(sys.intern(part) if isinstance(part, str) else part for part in variant)
            return _compile(factory(*variant), WORD(*parameters), variant)

        return address

    return decorate


# task(begin, end, data, params, scratch) does the units [begin, end) of a job and returns 0, or 1 for bad data.
task = compiled(WORD, WORD, WORDS, WORDS, WORD)

# loop(rows, columns, frame) works on one tile. Each operand has an entry in the frame, the target last.
loop = compiled(WORD, WORD, WORDS)
