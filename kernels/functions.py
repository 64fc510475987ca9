"""Scalar functions. Each is compiled for AiCore launches, and called on whole NumPy arrays for AiCpu ones.

Narrow floats arrive as float32, and the result is rounded once, to the launch's output dtype.
"""

from typing import Any

from opdispatch.kernels.jit import inline


@inline
def copy(x: Any) -> Any:
    return x


@inline
def replace(old: Any, new: Any) -> Any:
    return new


@inline
def mul(x: Any, y: Any) -> Any:
    return x * y


@inline
def add(x: Any, y: Any) -> Any:
    return x + y


@inline
def axpy(x: Any, y: Any, alpha: Any) -> Any:
    return x + alpha * y
