"""An op as PyTorch calls it, and the aclnn calls that it becomes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from opdispatch.npu import torch_internals
from opdispatch.registry.aten.facts import Route
from opdispatch.registry.target import Target
from opdispatch.reports.caveats import Caveat
from opdispatch.reports.session import Note

Arguments = dict[str, Any]  # an aten call's, by name


class AtenOp:
    """An overload, or a function that stands for one. This is what PyTorch says of it; `route` gives the facts."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        defaults: dict[str, Any] | None = None,
        *,
        needs_route: bool = False,
        is_hidden: bool = False,
    ) -> None:
        self.name = name  # aten::add.Tensor
        self.namespace = name.partition("::")[0]
        self.overload = name.removeprefix("aten::")  # add.Tensor
        self.base = self.overload.rpartition("::")[2].partition(".")[0]  # add
        self.function = function
        self.needs_route = needs_route  # it runs on the host unless the facts give torch_npu a kernel for it
        self.is_hidden = is_hidden  # the script did not ask for it
        self.defaults = defaults or {}  # for every argument, in order
        self.tensors: list[str] = []  # the names of the inputs that are declared as tensors
        self.strict_tensors: list[int] = []  # the positions of those that may not be given as numbers
        self.written: list[str] = []
        self.writes_first_only = False
        self.outs: list[str] = []
        self.is_random = False
        self.has_results = True
        self.keeps_layouts = False  # its kernel is known to leave its arguments' shapes and flags alone
        # For an op that the aten facts do not route: what torch_npu does in the call, and in its backward pass.
        self.adapter: Callable[..., Steps] | None = None
        self.backward_adapter: Callable[..., Steps] | None = None
        self.differentiable_results: int | None = None  # if set, only so many, and an unused one has no gradient
        if schema := torch_internals.schema_of(function):
            self._read_schema(schema)

    def _read_schema(self, schema: Any) -> None:
        self.defaults = {each.name: each.default_value for each in schema.arguments}
        self.written = [each.name for each in schema.arguments if each.is_write]
        self.writes_first_only = bool(self.written) and self.written == list(self.defaults)[:1]
        self.outs = [each.name for each in schema.arguments if each.is_out]
        self.tensors = [each.name for each in schema.arguments if "Tensor" in str(each.type) and not each.is_out]
        if not torch_internals.takes_numbers_as_tensors(self.base):
            self.strict_tensors = [at for at, name in enumerate(self.defaults) if name in self.tensors]
        if isinstance(self.defaults.get("dtype"), int):  # a schema gives `long`, its only default, as a number
            self.defaults["dtype"] = torch.int64
        self.has_results = bool(schema.returns)
        self.keeps_layouts = self.namespace == "aten" and not self.outs
        self.is_random = torch.Tag.nondeterministic_seeded in self.function.tags  # type: ignore[attr-defined]

    def route(self, target: Target) -> Route:
        return target.aten.route(self.overload)

    def aclnn_op(self, target: Target) -> str:
        """The aclnn op of an overload that has one."""
        op = self.route(target).op
        assert op is not None, self.name
        return op

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Arguments:
        return self.defaults | dict(zip(self.defaults, args, strict=False)) | kwargs

    def destinations(self, arguments: Arguments) -> list[Any]:
        """Where the results go: the out= tensors, or else the tensor that an in-place op writes."""
        return [arguments[name] for name in self.outs or self.written[:1]]


class FromHost(NamedTuple):
    """A tensor that was passed from the host. A bare tensor in an op's arguments is a device tensor's alias."""

    tensor: torch.Tensor


class AclnnCall(NamedTuple):
    """One aclnn call. An argument of None takes its default."""

    op: str
    args: Sequence[Any]
    out: Sequence[Any] | None = None
    # How its results become the aten op's, or None if they are not all of them.
    finish: Callable[..., Any] | None = None
    by_dtype: bool = False  # only the first argument's dtype is checked
    declined: str | None = None  # for such a call, why it runs on AiCpu whatever its dtype
    is_hidden: bool = False  # a copy that the script did not ask for
    reads_values: bool = False  # the shapes in later calls come from the values of this one's inputs


Steps = Iterator[AclnnCall | Note | Caveat]  # what torch_npu does for one aten call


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
    if isinstance(value, list):
        return [mapped(function, member) for member in value]
    if isinstance(value, FromHost):
        return FromHost(function(value.tensor))
    if isinstance(value, tuple):
        return tuple([mapped(function, member) for member in value])
    if isinstance(value, dict):
        return {name: mapped(function, member) for name, member in value.items()}
    return value


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def like(shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    """A tensor that torch_npu would make between two calls. It has no data."""
    return torch_internals.plain_empty(tuple(shape), dtype=dtype, device=torch_internals.META)
