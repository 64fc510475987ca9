"""What an Ascend chip would refuse, run slowly or copy, on any machine.

The names in `__all__` are the public interface. Submodules are private.
PYTEST_DONT_REWRITE, as a checked process imports this before pytest does.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opdispatch.checking import check
    from opdispatch.checking.reports import Finding, Report
    from opdispatch.custom import custom_op, pointwise_op
    from opdispatch.dispatch import execute
    from opdispatch.errors import DispatchError
    from opdispatch.executor import Executor, prepare
    from opdispatch.kernels.threads import get_num_threads, set_num_threads
    from opdispatch.registry import load_registry
    from opdispatch.scope import use_arch
    from opdispatch.specs import Launch, TensorSpec
    from opdispatch.support import supported_dtypes
    from opdispatch.tensor import Tensor, change_data_ptr
    from opdispatch.traces import Trace, trace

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

# Imported on first use, so that a look-up imports neither NumPy nor Numba.
_HOMES = {
    "errors": ["DispatchError"],
    "specs": ["Launch", "TensorSpec"],
    "registry": ["load_registry"],
    "custom": ["custom_op", "pointwise_op"],
    "checking": ["check"],
    "checking.reports": ["Finding", "Report"],
    "scope": ["use_arch"],
    "support": ["supported_dtypes"],
    "traces": ["Trace", "trace"],
    "tensor": ["Tensor", "change_data_ptr"],
    "dispatch": ["execute"],
    "executor": ["Executor", "prepare"],
    "kernels.threads": ["get_num_threads", "set_num_threads"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
