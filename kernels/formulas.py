"""Formulas: trees of scalar functions, which a back end compiles or `evaluate` runs with NumPy."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opdispatch.core.arrays import numpy_dtype
from opdispatch.core.dtypes import is_complex, widened
from opdispatch.kernels import catalogue

Function = str | Callable[..., Any]  # the name of a function under scalar/, or a user's own function


class Formula(NamedTuple):
    """A function's value, rounded to `dtype`. An argument is another formula or the position of an input."""

    function: Function
    dtype: str
    arguments: tuple["Formula | int", ...]


def widen(x: np.ndarray) -> np.ndarray:
    """The same values in the dtype that they are computed in: float32 for a narrow float."""
    return x.astype(widened(x.dtype.name), copy=False)


def cast(x: np.ndarray, dtype: str) -> np.ndarray:
    """Convert as PyTorch does on a CPU."""
    if x.dtype.name == dtype:
        return x
    x = widen(x)
    if x.dtype.kind == "c" and not is_complex(dtype) and dtype != "bool":
        x = x.real
    x = x.astype(widened(dtype), copy=False)
    if dtype == "float8_e4m3fn":
        x = np.clip(x, -448, 448)
    return np.asarray(x).astype(numpy_dtype(dtype), copy=False)


def evaluate(formula: Formula | int, inputs: Sequence[np.ndarray]) -> np.ndarray:
    """The formula's values, with at least one dimension."""
    if isinstance(formula, int):
        return np.atleast_1d(inputs[formula])  # NumPy 1 would promote a 0-d array by its value
    arguments = [evaluate(argument, inputs) for argument in formula.arguments]
    if formula.function == "copy":
        return cast(arguments[0], formula.dtype)
    if isinstance(formula.function, str):
        on_arrays = catalogue.scalar_function(formula.function)
    else:
        from opdispatch.kernels.cpu.jit import users_ufunc

        on_arrays = users_ufunc(formula.function)
    return cast(np.asarray(on_arrays(*map(widen, arguments))), formula.dtype)
