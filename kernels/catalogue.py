"""From the names in a plan to the code behind them. A module is imported only when a name is looked for in it."""

import functools
import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from opdispatch.core.errors import NO_KERNEL, DispatchError
from opdispatch.kernels.jobs import Routine

# The Routines that each module under routines/ defines. They are listed because those modules are slow to import.
ROUTINES = {
    "channels": ("channel_moments", "channel_affine_gradients"),
    "compaction": ("masked_select", "nonzero", "trim", "index", "index_put"),
    "extremes": ("find_extreme",),
    "index_rows": ("count_up", "put_rows", "check_repeats", "repeat", "repeat_positions"),
    "indexing": ("check_range", "index_select"),
    "losses": ("check_targets", "nll_loss", "nll_loss_gradient"),
    "norms": ("layer_norm", "rms_norm", "layer_norm_input_gradient", "layer_norm_affine_gradients"),
    "pooling": ("max_pool", "adaptive_average_pool"),
    "products": ("matmul", "correlate", "correlate_transposed", "convolution_weight_gradient", "sum_channels"),
    "ranges": ("arange",),
    "reductions": ("reduce",),
    "sampling": ("normal", "uniform", "integers", "bernoulli", "multinomial", "unpack_bits"),
    "scans": ("cumsum",),
    "scatters": ("scatter", "gather"),
    "softmax": ("softmax", "softmax_gradient"),
    "sorting": ("sort",),
    "tallies": ("unique", "histogram"),
}


def routine(name: str | Routine) -> Routine:
    """The routine of this name. A user's own stands for itself."""
    if isinstance(name, Routine):
        return name
    for module, names in ROUTINES.items():
        if name in names:
            return getattr(importlib.import_module(f"opdispatch.kernels.routines.{module}"), name)
    raise DispatchError(f"opdispatch has no routine named {name!r}", NO_KERNEL)


@functools.cache
def scalar_modules() -> list[str]:
    """Every module under scalar/, so that a new function or module needs no entry here."""
    files = (Path(__file__).parent / "scalar").glob("[!_]*.py")
    return sorted(f"opdispatch.kernels.scalar.{file.stem}" for file in files)


@functools.cache
def scalar_function(name: str) -> Callable[..., Any]:
    """The scalar function of this name."""
    bare_name = name.rpartition(".")[2]  # an overlay may put a module first, as in `elementary.exp`
    for module in scalar_modules():
        function = getattr(importlib.import_module(module), bare_name, None)
        if getattr(function, "__module__", None) == module:
            return function  # type: ignore[return-value]
    raise DispatchError(f"opdispatch has no scalar function named {name!r}", NO_KERNEL)
