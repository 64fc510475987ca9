"""`opdispatch check` puts this folder on PYTHONPATH, so every Python under it joins the check."""

import contextlib
import importlib
import os
import sys


def _start() -> None:
    folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    ours = sys.modules.pop(__name__)
    with contextlib.suppress(ModuleNotFoundError):
        importlib.import_module(__name__)  # the one that this hides
    sys.modules.setdefault(__name__, ours)
    with contextlib.suppress(ModuleNotFoundError):  # a Python of another environment runs unchecked
        importlib.import_module("opdispatch.checking.child").join()


_start()
