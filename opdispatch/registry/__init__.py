"""The registry in force, read on first use."""

import functools
from pathlib import Path

from opdispatch.registry.facts import Registry

BUILT_IN = Path(__file__).with_name("registry.yaml")


@functools.cache
def current() -> Registry:
    from opdispatch.registry.loader import load

    registry = Registry()
    load(registry, BUILT_IN)
    return registry
