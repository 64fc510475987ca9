"""`opdispatch check` puts this folder on PYTHONPATH, so every Python under it joins the check."""

import importlib
import importlib.util
import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))


def _watch_for_torch() -> None:
    import runpy

    link = runpy.run_path(os.path.join(os.path.dirname(FOLDER), "link.py"))
    if importlib.util.find_spec("torch_npu"):
        sys.path.insert(0, os.path.join(os.path.dirname(FOLDER), "decoy"))
    sys.meta_path.insert(0, link["ReportTorchImport"](link["Link"]()))


def join() -> None:
    if "OPDISPATCH_CHECK" not in os.environ:
        return
    try:
        importlib.import_module("opdispatch.checking.joining").join()
    except Exception:  # a Python of another environment, which must still start
        _watch_for_torch()


def _run_hidden_module() -> None:
    """The user's own sitecustomize. Python deals with its errors as it always does."""
    ours = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, ours)


if __name__ == "sitecustomize":
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != FOLDER]
    join()
    _run_hidden_module()
