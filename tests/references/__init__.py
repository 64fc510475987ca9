"""What each op must compute. Every module here has a dict, REFERENCES, by op name."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Reference:
    # Takes the op's arguments in order, with torch tensors and dtypes, and returns a tensor or a tuple of them.
    # Where PyTorch lacks the dtype, it is called again with a wider one, and its result is rounded.
    # None is for random ops, whose values have tests of their own.
    function: Callable | None
    # Calls beyond the registry's examples, as for `explain`, with T for the dtype. refusals.txt lists those refused.
    calls: tuple[str, ...] = ()
    # By argument, (low, high) or a function of (shape, dtype). Edge values never replace these.
    # Otherwise a tensor of a fixed integer dtype holds 0 and 1, and any other lies in [-4, 4).
    values: dict = field(default_factory=dict)
    ulps: float | Callable = 0  # or a function of (dtype, arch)
    floor: float = 1.0  # below this size, errors count as absolute
    edges: bool = True  # whether infinities, NaN and the ends of the range have one right answer
    chip_dtypes: bool = False  # the results' dtypes are the chip's, and not PyTorch's


def collect():
    modules = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    return {name: reference for module in modules for name, reference in module.REFERENCES.items()}
