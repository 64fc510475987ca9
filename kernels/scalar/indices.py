"""Scalar functions that turn indices into row numbers."""

from typing import Any

from opdispatch.kernels.scalar.elementary import where


def wrapped_index(index: Any, size: Any) -> Any:
    """A negative index counts from the end."""
    return where(index < 0, index + size, index)


def folded_index(outer: Any, index: Any, size: Any) -> Any:
    """The row number so far, extended by one more axis."""
    return outer * size + wrapped_index(index, size)
