"""The command line's .npy files. The format cannot name ml_dtypes' types, so those are stored as raw items."""

from pathlib import Path

import numpy as np

from opdispatch.core.arrays import numpy_dtype
from opdispatch.core.dtypes import ITEMSIZE, NOT_IN_NUMPY
from opdispatch.core.errors import DispatchError
from opdispatch.output.files import replacing


def load(text: str) -> np.ndarray:
    """Read `path` or `path:dtype`."""
    path, _, dtype = text.rpartition(":")
    if dtype not in ITEMSIZE:
        path = text
        dtype = ""
    try:
        with open(path, "rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except OSError as error:
        raise DispatchError(f"cannot read {path}: {error.strerror}") from None
    except MemoryError as error:
        raise DispatchError(f"this machine lacks the memory to read {path}: {error}") from None
    except Exception as error:  # NumPy's header parser lets many kinds through
        raise DispatchError(f"{path} is not a complete .npy file of numbers: {error}") from None
    if array.dtype.kind == "V" and not array.dtype.names and not dtype:
        raise DispatchError(f"{path} holds raw {array.itemsize}-byte items; name their dtype, as in {path}:bfloat16")
    if not dtype or dtype == array.dtype.name:
        return array
    if array.dtype.kind not in "Vu" or array.itemsize != ITEMSIZE[dtype]:
        raise DispatchError(f"{path} holds {array.dtype} items, which cannot be read as {dtype}")
    return array.view(numpy_dtype(dtype))


def save(path: Path, array: np.ndarray) -> None:
    with replacing(path, binary=True) as file:
        np.save(file, array.view(f"V{array.itemsize}") if array.dtype.name in NOT_IN_NUMPY else array)
