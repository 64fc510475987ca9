"""What the script has asked for, so that its own copies can be told from those that PyTorch makes for it.

`x.contiguous()` and `x.reshape(-1)` reach the device as the same `copy_`. The functions that ask for a copy are
wrapped, and raise a flag while they run. PyTorch's C++ does not go through the wrappers, so its copies are hidden.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.overrides import has_torch_function_unary

from opdispatch.npu import torch_internals

Function = Callable[..., Any]


class Request(NamedTuple):
    copy: bool = False
    memory_format: bool = False  # the format that the caller names goes to the device's allocator as it is


NOTHING = Request()
COPY = Request(copy=True)
FORMAT = Request(memory_format=True)
COPY_IN_FORMAT = Request(copy=True, memory_format=True)


class _Thread(threading.local):
    request = NOTHING


_thread = _Thread()


def is_copy_asked_for() -> bool:
    return _thread.request.copy or torch_internals.is_in_backward_of_copy()


def is_format_asked_for() -> bool:
    return _thread.request.memory_format


def by_function(request: Request, original: Function) -> Function:
    """A function that makes this request for as long as it runs."""

    @functools.wraps(original)
    def ask(*args: Any, **kwargs: Any) -> Any:
        outer = _thread.request
        _thread.request = request
        try:
            return original(*args, **kwargs)
        finally:
            _thread.request = outer

    return ask


def by_method(request: Request, original: Function) -> Function:
    """A tensor's method that makes this request for as long as it runs."""
    asking = by_function(request, original)

    def ask(tensor: torch.Tensor, /, *args: Any, **kwargs: Any) -> Any:
        # A `__torch_function__` may make hidden copies of its own. It comes back here when it calls the method.
        if has_torch_function_unary(tensor):
            return original(tensor, *args, **kwargs)
        return asking(tensor, *args, **kwargs)

    return ask
