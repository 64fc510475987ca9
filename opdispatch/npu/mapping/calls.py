"""An op as PyTorch calls it, and the aclnn calls that it becomes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from opdispatch.npu import torch_internals
from opdispatch.npu.mapping import facts


class Aten:
    """An overload, or a function that stands for one."""

    def __init__(self, name: str, function: Callable[..., Any], defaults: dict[str, Any] | None = None) -> None:
        self.name, self.function = name, function
        self.overload = name.removeprefix("aten::")
        self.base = self.overload.rpartition("::")[2].partition(".")[0]
        self.calls: Sequence[str] = facts.CALLS.get(self.overload, ())
        self.defaults = defaults or {}  # for every argument, in order
        self.tensors: list[str] = []  # the names of the inputs that are declared as tensors
        self.strict_tensors: list[int] = []  # the positions of those that may not be given as numbers
        self.written: list[str] = []
        self.outs: list[str] = []
        self.is_random = False
        self.is_fallback = self.is_in("on_host")
        self.has_results = True
        if schema := torch_internals.schema_of(function):
            self.defaults = {each.name: each.default_value for each in schema.arguments}
            self.written = [each.name for each in schema.arguments if each.is_write]
            self.outs = [each.name for each in schema.arguments if each.is_out]
            self.tensors = [each.name for each in schema.arguments if "Tensor" in str(each.type) and not each.is_out]
            if not torch_internals.takes_numbers_as_tensors(self.base):
                self.strict_tensors = [at for at, name in enumerate(self.defaults) if name in self.tensors]
            if isinstance(self.defaults.get("dtype"), int):  # a schema gives `long`, its only default, as a number
                self.defaults["dtype"] = torch.int64
            self.has_results = bool(schema.returns)
            self.is_random = torch.Tag.nondeterministic_seeded in function.tags  # type: ignore[attr-defined]
        self.reads_values = self.is_in("reads_values")
        self.is_widened = self.is_in("widened")
        self.checks_overlap = bool(self.outs) or self.is_in("checks_overlap") or self.is_in("rejects_aliases")
        inputs = [name for name in self.tensors if name not in self.written]
        self.checked_inputs = inputs[:1] if self.is_in("checks_first_input") else inputs

    def is_in(self, name: str) -> bool:
        """Whether a list of aten.yaml has this overload, or this op in any form."""
        listed = facts.LISTS[name]
        is_by_op = name in ("uploads", "checks_overlap", "widened", "usually_true")
        return self.overload in listed or (is_by_op and not listed.isdisjoint((self.base, self.base.rstrip("_"))))

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        return self.defaults | dict(zip(self.defaults, args, strict=False)) | kwargs


class Host(NamedTuple):
    """A tensor that was passed from the host. A bare tensor in an op's arguments is a device tensor's alias."""

    tensor: torch.Tensor


class Call(NamedTuple):
    """One aclnn call. An argument of None takes its default."""

    op: str
    args: Sequence[Any]
    out: Sequence[Any] | None = None
    # How its results become the aten op's, or None if they are not all of them.
    finish: Callable[..., Any] | None = None
    by_dtype: bool = False  # only the first argument's dtype is checked
    is_hidden: bool = False  # a copy that the script did not ask for


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for member in value:
            yield from tensors_in(member)


def mapped(function: Callable[[torch.Tensor], Any], value: Any) -> Any:
    """The value with each tensor in it replaced."""
    if isinstance(value, torch.Tensor):
        return function(value)
    if isinstance(value, dict):
        return {name: mapped(function, member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        members = [mapped(function, member) for member in value]
        return members if isinstance(value, list) else Host(*members) if isinstance(value, Host) else tuple(members)
    return value


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def like(shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    """A tensor that torch_npu would make between two calls. It has no data."""
    return torch.empty(tuple(shape), dtype=dtype, device="meta")
