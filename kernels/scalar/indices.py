"""Scalar functions that turn indices into row numbers."""

from typing import Any

from opdispatch.kernels.cpu.jit import inline


@inline
def wrapped_index(index: Any, size: Any) -> Any:
    return index + (index < 0) * size


@inline
def folded_index(outer: Any, index: Any, size: Any) -> Any:
    """The row number so far, extended by one more axis."""
    return outer * size + wrapped_index(index, size)
