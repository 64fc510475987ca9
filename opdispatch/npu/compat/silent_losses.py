"""Mixed precision that is on with CUDA, and off on the device with at most a warning."""

import ast
import functools
import inspect
import linecache
import weakref
from collections.abc import Callable
from typing import Any

import torch

from opdispatch.npu import state
from opdispatch.reports import sites
from opdispatch.reports.session import Note
from opdispatch.scanning import cuda_tests

Function = Callable[..., Any]

_LOSSES = {
    "autocast": "mixed precision is lost",
    "GradScaler": "the loss is not scaled, and small float16 gradients become zero",
}

# An autocast or a scaler that is off has its finding here until it is used: a library may make one and leave it.
_waiting: weakref.WeakKeyDictionary[Any, tuple[Note, sites.Site]] = weakref.WeakKeyDictionary()


def _of_librarys_own(what: str, package: str) -> Note:
    message = f'{package} makes its {what} for "cuda", so it is off on the NPU: {_LOSSES[what]}'
    fix = f'give {package} the device "npu" here, if it takes one; else use torch.amp.{what}("npu") in its place'
    return Note("porting", message, fix, code="amp_off")


def _of_test(what: str, test: ast.expr) -> Note:
    message = f"`{ast.unparse(test)}` holds only with CUDA, so {what} is off on the NPU: {_LOSSES[what]}"
    return Note("porting", message, 'make the test hold for "npu" too', code="amp_off")


def _loss(what: str, device_type: str, is_enabled: bool) -> tuple[Note, sites.Site] | None:
    frame = sites.caller(beyond=sites.TORCH)
    code, line, owner = frame.f_code, frame.f_lineno, sites.owner_of(frame)
    if owner not in (sites.USER, sites.LIBRARY):
        return None
    if is_enabled and device_type == "cuda":
        return _of_librarys_own(what, frame.f_globals.get("__name__", "").partition(".")[0]), sites.here()
    if "enabled=False" in linecache.getline(code.co_filename, line):  # this spares parsing a library's file
        return None
    test = cuda_tests.behind_switch(code, line, what, is_enabled)
    if test is None:
        return None
    if owner == sites.USER:
        return _of_test(what, test), sites.Site(code.co_filename, test.lineno)
    note = _of_test(what, test)._replace(fix=f'use torch.amp.{what}("npu") in place of the library\'s')
    return note, sites.here()._replace(library=(code.co_filename, test.lineno))


def noting_if_off(what: str, original: Function) -> Function:
    """For `__init__`, under the patch that sends the script's own "cuda" to the device."""
    signature = inspect.signature(original)

    @functools.wraps(original)
    def initialise(self: Any, device: Any, *args: Any, **kwargs: Any) -> None:
        original(self, device, *args, **kwargs)
        is_enabled = bool(signature.bind(self, device, *args, **kwargs).arguments.get("enabled", True))
        device_type = str(device).partition(":")[0]
        if not (is_enabled and device_type == "npu") and (loss := _loss(what, device_type, is_enabled)):
            _waiting[self] = loss

    return initialise


def reporting_if_off(original: Function) -> Function:
    """For a scaler's `scale`, and an autocast's `__exit__`, by which its block has used the device if it does."""

    @functools.wraps(original)
    def use(self: Any, *args: Any, **kwargs: Any) -> Any:
        session = state.current_session()
        if session and session.run.used_device and self in _waiting:
            note, site = _waiting[self]
            if site.library and isinstance(self, torch.autocast):  # as a decorator, it was made on import
                site = sites.here()._replace(library=site.library)
            session.add(note, site=site)
        return original(self, *args, **kwargs)

    return use
