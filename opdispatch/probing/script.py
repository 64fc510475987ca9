"""Writing the probe: on_chip.py, with its tables filled in."""

import json
import re
from collections.abc import Sequence
from importlib import resources
from typing import Any

from opdispatch import registry
from opdispatch.core.dtypes import DTYPES, chip_name
from opdispatch.core.errors import DispatchError
from opdispatch.core.notation import parse_call
from opdispatch.core.specs import TensorSpec
from opdispatch.probing.calls import Call, probe_calls

# PyTorch has no such dtype. So it is never on trial, and can stand for `T` while a call is parsed.
_NOT_IN_TORCH = "hifloat8"


def _source(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_source, value))}]"
    if isinstance(value, TensorSpec):
        own_dtype = [] if value.dtype == _NOT_IN_TORCH else [f'dtype="{value.dtype}"']
        return f"t({', '.join([*map(str, value.shape), *own_dtype])})"
    if value == _NOT_IN_TORCH:
        return "t.dtype"
    return json.dumps(value) if isinstance(value, str) else repr(value)


def _lambda(call: Call) -> str:
    args, kwargs = parse_call(re.sub(r"(?<![\w.])T\b", _NOT_IN_TORCH, call.arguments).split())
    written = [*map(_source, args), *(f"{name}={_source(value)}" for name, value in kwargs.items())]
    return f"lambda aten, t: aten.{call.function}({', '.join(written)})"


def _filled(text: str, name: str, rows: dict[str, str]) -> str:
    lines = "".join(f'    "{key}": {source},\n' for key, source in rows.items())
    return re.sub(rf"(?m)^({name}: .* = )\{{\}}$", lambda match: f"{match[1]}{{\n{lines}}}", text)


def chosen_calls(ops: Sequence[str]) -> dict[str, Call]:
    """Those of these ops, or else all."""
    calls = probe_calls()
    names = [registry.current().op(op).name for op in ops]
    if lacking := [name for name in names if name not in calls]:
        raise DispatchError(f"the probe has no PyTorch call that shows which dtypes {', '.join(lacking)} takes")
    return {name: calls[name] for name in names or calls}


def script_text(calls: dict[str, Call]) -> str:
    text = resources.files("opdispatch.probing").joinpath("on_chip.py").read_text(encoding="utf-8")
    text = _filled(text, "DTYPES", {dtype: f'"{chip_name(dtype)}"' for dtype in DTYPES if dtype != _NOT_IN_TORCH})
    return _filled(text, "CALLS", {op: _lambda(call) for op, call in calls.items()})
