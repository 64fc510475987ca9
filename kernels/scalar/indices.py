"""Scalar functions that turn indices into row numbers."""

from typing import Any

from opdispatch.kernels.scalar.elementary import like


def wrapped_index(index: Any, size: Any) -> Any:
    """A negative index counts from the end."""
    one_if_negative = like(size, index < 0)
    return index + one_if_negative * size


def folded_index(outer: Any, index: Any, size: Any) -> Any:
    """The row number so far, extended by one more axis."""
    return outer * size + wrapped_index(index, size)
