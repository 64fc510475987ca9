"""How kernels reach memory. Each body here is the simulator's form, and instructions.py has the compiled one.

An element travels as its code: its bits as a signed 64-bit word, or as a complex128 if it has 16 bytes.
"""

import ctypes
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from opdispatch.core.arrays import numpy_dtype
from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.kernels.formulas import Formula, evaluate

# For each item size, the dtype that holds its codes.
CODES = {1: "int8", 2: "int16", 4: "int32", 8: "int64", 16: "complex128"}

# How a thread gets its neighbouring elements, or lanes, of an input.
Access = Literal["vector", "strided", "repeated", "by_value"]


def _memory(address: int, itemsize: int, lanes: int = 1) -> np.ndarray:
    size = itemsize * lanes
    if address % size:
        raise ValueError(f"a GPU would fault on {size} bytes at the address {address:#x}")
    return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(int(address))).view(CODES[itemsize])


def quotient(count: int, size: int) -> int:
    """For numbers that are not negative, which spares a GPU the rounding rules of `//`."""
    return count // size


def advanced(addresses: tuple[int, ...], strides: tuple[int, ...], steps: int) -> tuple[int, ...]:
    return tuple(address + stride * steps for address, stride in zip(addresses, strides, strict=True))


@dataclass(frozen=True)
class Load:
    itemsize: int

    def __call__(self, address: int) -> Any:
        return _memory(address, self.itemsize).item()


@dataclass(frozen=True)
class Store:
    itemsize: int

    def __call__(self, address: int, code: Any) -> None:
        _memory(address, self.itemsize)[0] = code


@dataclass(frozen=True)
class LoadLanes:
    """For each input, the codes of its lanes. Strided lanes lie that input's stride apart."""

    dtypes: tuple[str, ...]
    accesses: tuple[Access, ...]
    lanes: int

    def __call__(self, addresses: tuple[int, ...], strides: tuple[int, ...]) -> tuple[tuple[Any, ...], ...]:
        return tuple(map(self._codes, self.dtypes, self.accesses, addresses, strides))

    def _codes(self, dtype: str, access: Access, address: int, stride: int) -> tuple[Any, ...]:
        load = Load(ITEMSIZE[dtype])
        if access == "vector":
            return tuple(_memory(address, load.itemsize, self.lanes).tolist())
        if access == "strided":
            return tuple(load(address + lane * stride) for lane in range(self.lanes))
        return (address if access == "by_value" else load(address),) * self.lanes


@dataclass(frozen=True)
class StoreFormula:
    """Compute a formula on each lane of inputs that have these dtypes, and store the results as one vector."""

    formula: Formula
    dtypes: tuple[str, ...]

    def __call__(self, address: int, inputs: tuple[tuple[Any, ...], ...]) -> None:
        arrays = [
            np.array(codes, CODES[ITEMSIZE[dtype]]).view(numpy_dtype(dtype))
            for codes, dtype in zip(inputs, self.dtypes, strict=True)
        ]
        with np.errstate(all="ignore"):
            result = evaluate(self.formula, arrays)
        _memory(address, result.itemsize, result.size)[:] = result.view(CODES[result.itemsize])
