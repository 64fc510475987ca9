"""How a trace file spells tensors and attributes."""

import functools
import json
import re
import sys
from typing import Any

from opdispatch.core import layouts
from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import PLAIN_FORMAT, Attribute, TensorSpec, parse_spec

LONGEST_TENSOR = 4096  # characters
MOST_TENSOR_BYTES = 1 << 128


@functools.lru_cache(1 << 16)
def written_spec(spec: TensorSpec) -> str:
    """Unlike str(spec), this keeps the strides of axes of size 1."""
    text = f"{spec.dtype}{list(spec.shape)}"
    if spec.strides != layouts.contiguous_strides(spec.shape):
        text += f"@{list(spec.strides)}"
    if spec.format != PLAIN_FORMAT:
        if not re.fullmatch(r"\w+", str(spec.format)):
            raise DispatchError(f"a storage format is one word, such as FRACTAL_NZ, not {spec.format!r:.80}")
        text += f":{spec.format}"
    return text.replace(" ", "")


@functools.lru_cache(1 << 16)
def read_spec(text: str) -> TensorSpec:
    """Raises ValueError, which pydantic reports with the place in the file."""
    try:
        spec = parse_spec(text) if len(text) < LONGEST_TENSOR else None
    except DispatchError as error:
        raise ValueError(error) from None
    if spec is None or spec.nbytes >= MOST_TENSOR_BYTES:
        raise ValueError(f"a tensor is written like float16[4,8], not {text!r:.80}")
    return spec


def _attribute(name: str, value: Any) -> Attribute:
    if isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list) and all(type(item) is int for item in value):
        return tuple(value)
    allowed = "a number, true, false, a text or a list of whole numbers"
    raise ValueError(f"the attribute {name!r:.40} is {json.dumps(value):.80}, not {allowed}")


def read_attributes(written: dict[str, Any]) -> tuple[tuple[str, Attribute], ...]:
    return tuple((sys.intern(name), _attribute(name, value)) for name, value in written.items())
