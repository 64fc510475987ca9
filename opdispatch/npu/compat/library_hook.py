"""Patching a library once the script has imported it, so that a script which does not pays nothing."""

import contextlib
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from opdispatch.core.import_hooks import Execute, ExecutionHook
from opdispatch.npu.compat import lightning
from opdispatch.registry.libraries import libraries


class _AfterImport(ExecutionHook):
    def __init__(self, patches: contextlib.ExitStack) -> None:
        self._patches = patches

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return self.wrapped_spec(name) if name in libraries().lightning.connectors else None

    def execute(self, original: Execute, module: ModuleType) -> None:
        original(module)
        lightning.patch(module.__name__, self._patches)


@contextlib.contextmanager
def patching_libraries() -> Iterator[None]:
    with contextlib.ExitStack() as patches:
        for package in libraries().lightning.connectors:
            lightning.patch(package, patches)
        finder = _AfterImport(patches)
        sys.meta_path.insert(0, finder)
        patches.callback(sys.meta_path.remove, finder)
        yield
