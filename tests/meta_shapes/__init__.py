"""Calls of the ops that have launches only, each with the PyTorch function that gives its outputs.

Each module here has a list `ROWS`.
"""

import importlib
import pkgutil
from collections.abc import Callable
from typing import NamedTuple


class Row(NamedTuple):
    op: str
    call: str  # as in the registry's examples, where T is the dtype under test
    # It takes all the op's arguments, with meta tensors, and returns its outputs; None for one that is not compared.
    reference: Callable


def collect():
    modules = (importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    return [row for module in modules for row in module.ROWS]
