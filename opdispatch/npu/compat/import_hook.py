"""The `torch_npu` package of a checked process."""

import contextlib
import functools
import importlib.util
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any
from unittest import mock

import torch

from opdispatch.npu import state
from opdispatch.npu.compat import formats, npu_functions, patching, torch_npu_api, transfer, versions

TRANSFER = transfer.MODULE  # importing it sends cuda calls to the NPU on the chip too
_MODULES = (
    "torch_npu",
    "torch_npu.contrib",
    TRANSFER,
    "torch_npu.distributed",
    "torch_npu.optim",
    "torch_npu.profiler",
    "torch_npu.utils",
    "torch_npu.version",
)


def _absent(package: str, name: str) -> Any:
    """A module's `__getattr__`: what a script gets for a name that is not simulated."""
    full_name = f"{package}.{name}"
    if full_name in ("torch_npu.__version__", "torch_npu.version.__version__"):
        return versions.of_torch_npu()  # an inner check may have another release
    if full_name in _MODULES and full_name != TRANSFER:
        return importlib.import_module(full_name)
    if full_name == "torch_npu.fast_gelu":
        return sys.modules[package].npu_fast_gelu
    if full_name in ("torch_npu.distributed.is_available", "torch_npu.distributed.is_hccl_available"):
        return torch.distributed.is_available
    if package == "torch_npu.profiler" and not name.startswith("__"):
        state.report("not_modelled", f"{package} records nothing under opdispatch check", "use --trace")
        return mock.MagicMock()
    if package == "torch_npu" and name.startswith("npu_"):
        return npu_functions.function_named(name)
    if not name.lower().lstrip("_").startswith("npu"):
        raise AttributeError(f"{full_name} is not simulated by opdispatch check")

    def call(*args: Any, **kwargs: Any) -> None:
        raise state.not_simulated(full_name)

    return call


class _Finder:
    """Imports `torch_npu` and the submodules that scripts commonly name."""

    def __init__(self, patches: contextlib.ExitStack) -> None:
        self._patches = patches  # those that an import makes, which end with the check

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in _MODULES or f"{name}.".startswith(("torch_npu.npu.", "torch.npu.")):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if name.startswith("torch_npu.") and self._others_find(name, path):
            raise ModuleNotFoundError(f"{name} is not simulated by opdispatch check", name=name)
        return None

    def _others_find(self, name: str, path: Any) -> bool:
        """The hook of an editable install finds a real submodule by its name alone."""
        later_finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        return any(finder.find_spec(name, path) for finder in later_finders)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return ModuleType(spec.name)

    def exec_module(self, created: ModuleType) -> None:
        name = created.__name__
        members = vars(created)
        members["__getattr__"] = functools.partial(_absent, name)
        if name == "torch_npu":
            members.update(formats.members(), npu=torch_npu_api)
        elif name == TRANSFER:
            patching.apply(transfer.table(), self._patches)
        elif name.endswith(".amp"):
            members.update(vars(torch_npu_api.amp))
        elif name.endswith((".npu", ".utils", ".random", ".memory", ".streams", ".graphs")):
            sys.modules[name] = torch_npu_api


def _forget_modules() -> None:
    for name in list(sys.modules):
        if name.startswith(("torch_npu.", "torch.npu.")) or name == "torch_npu":
            del sys.modules[name]


@contextlib.contextmanager
def importable() -> Iterator[None]:
    patches = contextlib.ExitStack()
    finder = _Finder(patches)
    _forget_modules()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        patches.close()
        sys.meta_path.remove(finder)
        _forget_modules()
        if importlib.util.find_spec("torch_npu"):
            # The device's name stays taken, so the real package must seem absent from now on.
            sys.modules["torch_npu"] = None  # type: ignore[assignment]
