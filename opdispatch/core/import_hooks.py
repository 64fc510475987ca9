"""Acting round the import of another package's module."""

import functools
import importlib.util
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType

Execute = Callable[[ModuleType], None]


class ExecutionHook:
    """A base for a finder on `sys.meta_path` that lets the others find a module, and wraps the running of its code."""

    is_searching = False

    def execute(self, original: Execute, module: ModuleType) -> None:
        raise NotImplementedError

    def wrapped_spec(self, name: str) -> ModuleSpec | None:
        if self.is_searching:  # the search below asks this finder again
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec and spec.loader:
            execute = functools.partial(self.execute, spec.loader.exec_module)
            spec.loader.exec_module = execute  # type: ignore[method-assign]
        return spec
