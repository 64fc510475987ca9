"""How a patch is described, applied and undone. patches.py has the patches themselves."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from types import MethodType
from typing import Any, NamedTuple
from unittest import mock

import torch

from opdispatch.npu import torch_internals
from opdispatch.npu.torch_internals import Attribute


class Patch(NamedTuple):
    attributes: Sequence[Attribute]
    replace: Callable[[Any], Any]  # from what an attribute holds, or None if it is new, to what it is to hold
    reason: str
    outlasts_check: bool = False


def on(owner: Any, *names: str) -> list[Attribute]:
    return [Attribute(owner, name) for name in names]


def where_present(owner: Any, *names: str) -> list[Attribute]:
    """For names that an older PyTorch lacks. A script that uses them there must fail as it will on the chip."""
    return [Attribute(owner, name) for name in names if hasattr(owner, name)]


def by(replacement: Any) -> Callable[[Any], Any]:
    """For a replacement that has no use for the original."""
    return lambda original: replacement


class _TensorMethod:
    """A method's replacement. It equals the original, since a `__torch_function__` looks methods up in tables."""

    def __init__(self, replacement: Callable[..., Any], original: Any) -> None:
        functools.update_wrapper(self, original)
        self._replacement = replacement
        self._original = original

    def __get__(self, tensor: torch.Tensor | None, owner: type | None = None) -> Any:
        return self if tensor is None else MethodType(self, tensor)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._replacement(*args, **kwargs)

    def __eq__(self, other: object) -> bool:
        return other is self or self._original == other

    def __hash__(self) -> int:
        return hash(self._original)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (torch.Tensor, self._original.__name__)


def _pass_for_builtin(wrapper: Any, original: Any, attribute: Attribute, stack: contextlib.ExitStack) -> None:
    """Pickle knows PyTorch's functions by their names, and TorchScript by their ids."""
    wrapper.__module__ = attribute.owner.__name__
    wrapper.__qualname__ = attribute.name
    ops_by_id = torch_internals.torchscript_builtins()
    ops_by_id[id(wrapper)] = ops_by_id.get(id(original), f"aten::{attribute.name}")
    stack.callback(ops_by_id.pop, id(wrapper), None)


def _replace(attribute: Attribute, replacement: Any, stack: contextlib.ExitStack) -> None:
    owner, name = attribute
    original = getattr(owner, name, None)
    if name == "__class__":  # mock would undo this by deleting it
        owner.__class__ = replacement
        stack.callback(setattr, owner, name, original)
        return
    if owner is torch.Tensor and callable(original):
        replacement = _TensorMethod(replacement, original)
    elif inspect.isbuiltin(original):
        _pass_for_builtin(replacement, original, attribute, stack)
    stack.enter_context(mock.patch.object(owner, name, replacement, create=True))


def apply(patches: Iterable[Patch], stack: contextlib.ExitStack) -> None:
    """Patch until the stack closes. Where several patches name one attribute, each wraps those before it."""
    torch_internals.torchscript_builtins()  # it is built on first use, and must see the originals
    replacements: dict[Attribute, Any] = {}
    for patch in patches:
        for attribute in patch.attributes:
            original = getattr(attribute.owner, attribute.name, None)
            replacement = patch.replace(replacements.get(attribute, original))
            if patch.outlasts_check:
                setattr(attribute.owner, attribute.name, replacement)
            else:
                replacements[attribute] = replacement
    for attribute, replacement in replacements.items():
        _replace(attribute, replacement, stack)
