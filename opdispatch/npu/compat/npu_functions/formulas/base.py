"""How a formula is declared. It names the arguments that it computes with, so that any other is noticed."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch

from opdispatch.npu.mapping.calls import Arguments

F = TypeVar("F", bound=Callable[..., Any])
PACKED_DTYPES = (torch.int64, torch.uint64)  # of a scale that holds its offset too


class NotComputed(Exception):
    """An option that decides the result's shape or dtype. The text names it."""


@dataclass
class Formula:
    function: Callable[..., Any]
    ignores: Collection[str] = ()  # arguments that do not bear on the values
    only: Mapping[str, Collection[Any]] = field(default_factory=dict)  # the values of an argument that it computes
    unpacked: Collection[str] = ()  # the scales that it computes with only if they are not packed
    writes: Collection[str] = ()  # the arguments that its results go into, in order
    stand_ins: Mapping[str, Callable[[Arguments], torch.Tensor]] = field(default_factory=dict)  # for a None
    most_results: int = 1 << 10
    is_random: bool = False
    has_unlisted_options: bool = False  # torch_npu has keywords that our schema lacks

    def __post_init__(self) -> None:
        self.parameters = list(inspect.signature(self.function).parameters)

    def __call__(self, arguments: Arguments) -> Any:
        return self.function(*(arguments[name] for name in self.parameters))

    def left_out(self, arguments: Arguments, defaults: Arguments) -> list[str]:
        """The options of a call that the formula does not compute."""
        options = []
        for name, value in arguments.items():
            if name in self.only and value not in self.only[name]:
                options.append(f"{name}={value!r}")
            elif name in self.unpacked and value is not None and value.dtype in PACKED_DTYPES:
                options.append(f"{name} packed in 64 bits")
            elif name not in (*self.parameters, *self.ignores) and _is_given(value, defaults[name]):
                options.append(name)
        return options


def _is_given(value: Any, default: Any) -> bool:
    if isinstance(value, torch.Tensor):
        return True
    return value is not None and value != [] and value != default


FORMULAS: dict[str, Formula] = {}


def formula(**traits: Any) -> Callable[[F], F]:
    """Enter a function under its own name. `traits` are the fields of Formula."""

    def enter(function: F) -> F:
        FORMULAS[function.__name__] = Formula(function, **traits)
        return function

    return enter
