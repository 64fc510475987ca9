"""What an Ascend chip would refuse, run slowly or copy, on any machine.

The names in `__all__` are the public interface. Submodules are private.
PYTEST_DONT_REWRITE, as a checked process imports this before pytest does.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opdispatch.api.custom import custom_op, pointwise_op
    from opdispatch.api.dispatch import execute
    from opdispatch.api.executor import Executor, prepare
    from opdispatch.api.tensor import Tensor, change_data_ptr
    from opdispatch.checking.in_process import check
    from opdispatch.core.errors import DispatchError
    from opdispatch.core.specs import Launch, TensorSpec
    from opdispatch.kernels.cpu.threads import get_num_threads, set_num_threads
    from opdispatch.planning.dtype_support import supported_dtypes
    from opdispatch.registry import load_registry
    from opdispatch.registry.scope import use_arch
    from opdispatch.reports.model import Finding, Report
    from opdispatch.traces import Trace, trace

__version__ = "0.2.0"

__all__ = [
    "DispatchError",
    "Executor",
    "Finding",
    "Launch",
    "Report",
    "Tensor",
    "TensorSpec",
    "Trace",
    "change_data_ptr",
    "check",
    "custom_op",
    "execute",
    "get_num_threads",
    "load_registry",
    "pointwise_op",
    "prepare",
    "set_num_threads",
    "supported_dtypes",
    "trace",
    "use_arch",
]

# Python prefers a checkout in the working folder to the installed package. There, kernels/ lies beside this folder.
if not os.path.isdir(os.path.join(__path__[0], "kernels")):
    __path__.append(os.path.dirname(__path__[0]))

# Imported on first use, so that a look-up imports neither NumPy nor Numba.
_HOMES = {
    "core.errors": ["DispatchError"],
    "core.specs": ["Launch", "TensorSpec"],
    "registry": ["load_registry"],
    "registry.scope": ["use_arch"],
    "planning.dtype_support": ["supported_dtypes"],
    "traces": ["Trace", "trace"],
    "kernels.cpu.threads": ["get_num_threads", "set_num_threads"],
    "api.custom": ["custom_op", "pointwise_op"],
    "api.dispatch": ["execute"],
    "api.executor": ["Executor", "prepare"],
    "api.tensor": ["Tensor", "change_data_ptr"],
    "reports.model": ["Finding", "Report"],
    "checking.in_process": ["check"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
