"""The error for a value of the wrong type: what arrived, and how to turn it into what is wanted."""

from typing import Any

import numpy as np

from opdispatch.core.errors import DispatchError
from opdispatch.core.user_input import described

_CONVERSIONS = {  # by the package that defines the value's type, or one of its bases
    "torch": "convert it with .detach().cpu().numpy(), or run PyTorch code under `opdispatch check`",
    "pandas": "convert it with .to_numpy()",
    "scipy": "convert it with .toarray()",
}


def is_masked(value: Any) -> bool:
    # The first test spares plain arrays the import of numpy.ma.
    return type(value) is not np.ndarray and isinstance(value, np.ndarray) and isinstance(value, np.ma.MaskedArray)


def _what_arrived(value: Any) -> str:
    if is_masked(value):
        return "a masked array (numpy.ma.MaskedArray)"
    if type(value) is np.ndarray:
        return f"an array of shape {list(value.shape)}"
    if isinstance(value, np.ndarray):
        return f"{described(value)} of shape {list(value.shape)}"
    return described(value)


def _conversion_to_array(value: Any) -> str:
    if is_masked(value):
        return "the chip has no masks, so choose what the masked elements hold with .filled(value)"
    if isinstance(value, str):
        return "read a file with np.load first"
    for base in type(value).__mro__:
        package = base.__module__.partition(".")[0]
        if package in _CONVERSIONS:
            return _CONVERSIONS[package]
    return "convert it with np.asarray"


def not_an_array(name: str, value: Any, wanted: str = "a NumPy array or an opdispatch.Tensor") -> DispatchError:
    return DispatchError(f"{name} must be {wanted}, not {_what_arrived(value)}; {_conversion_to_array(value)}")


def not_a_number(name: str, value: Any) -> DispatchError:
    advice = "take one element's value with .item()" if hasattr(value, "item") else "pass an int, a float or a bool"
    if is_masked(value):
        advice = _conversion_to_array(value)
    return DispatchError(f"{name} must be a number, not {_what_arrived(value)}; {advice}")


def not_a_list(name: str, value: Any) -> DispatchError:
    return DispatchError(f"{name} must be a list of arrays, not {_what_arrived(value)}; write it as [first, second]")
