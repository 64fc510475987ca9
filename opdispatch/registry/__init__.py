"""The registry in force: the built-in one, read on first use, then the user's overlays and ops."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from opdispatch.core.user_input import as_path
from opdispatch.registry.facts import Registry

# A wheel holds the facts inside the package. In a checkout they lie beside it.
_PACKAGE = Path(__file__).parents[1]
FACTS_FOLDER = _PACKAGE / "facts" if (_PACKAGE / "facts").is_dir() else _PACKAGE.parent
BUILT_IN = FACTS_FOLDER / "registry.yaml"
VARIABLE = "OPDISPATCH_REGISTRY"

in_force: Registry | None = None  # None until the first use; `current` reads the files then
_lock = threading.RLock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def current() -> Registry:
    return in_force or _read()


def _read() -> Registry:
    from opdispatch.registry.loader import load_built_in, load_overlay

    with _lock:
        if in_force is None:
            registry = Registry()
            load_built_in(registry, BUILT_IN)
            for path in filter(None, os.environ.get(VARIABLE, "").split(os.pathsep)):
                registry = registry.copy()  # releases start from the built-in one
                load_overlay(registry, Path(path))
            install(registry)
    return current()


def install(registry: Registry) -> None:
    global in_force
    in_force = registry


@contextlib.contextmanager
def amending() -> Iterator[Registry]:
    """A copy of the registry, which comes into force unless an error is raised."""
    with _lock:
        amended = current().copy()
        yield amended
        install(amended)


def load_registry(path: str | os.PathLike[str]) -> None:
    """Amend the facts with an overlay YAML, for the whole process. A bad file changes nothing."""
    from opdispatch.registry.loader import load_overlay

    with amending() as registry:
        load_overlay(registry, as_path(path))
