"""Patching a library once the script has imported it, so that a script which does not pays nothing."""

import contextlib
import importlib.util
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from opdispatch.npu.compat import lightning
from opdispatch.registry.libraries import libraries


class _AfterImport:
    def __init__(self, patches: contextlib.ExitStack) -> None:
        self._patches = patches
        self._is_searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in libraries().lightning.connectors or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_then_patch(module: ModuleType) -> None:
                execute(module)
                lightning.patch(name, self._patches)

            spec.loader.exec_module = execute_then_patch  # type: ignore[method-assign]
        return spec


@contextlib.contextmanager
def patching_libraries() -> Iterator[None]:
    with contextlib.ExitStack() as patches:
        for package in libraries().lightning.connectors:
            lightning.patch(package, patches)
        finder = _AfterImport(patches)
        sys.meta_path.insert(0, finder)
        patches.callback(sys.meta_path.remove, finder)
        yield
