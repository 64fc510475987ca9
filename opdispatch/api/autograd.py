"""Gradients along links, computed by ordinary calls so that their launches show in a trace."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.api.dispatch import execute
from opdispatch.api.tensor import Link, Tensor, data_of, is_array, version_of
from opdispatch.api.wrong_types import is_masked, not_an_array
from opdispatch.core.errors import DispatchError
from opdispatch.registry.scope import use_arch
from opdispatch.runtime.backends import devices

Array = Any  # a NumPy array or a DeviceArray


def _call(op: str, *args: Any) -> Array:
    """`execute` on data alone. Each array goes in as a Tensor, as a bare 0-d one would count as a scalar."""
    return data_of(execute(op, *(Tensor(x) if is_array(x) else x for x in args)))


def _beside(array: Array, other: Any) -> Array:
    """The array on the other one's device."""
    return devices.moved(array, devices.backend_of(data_of(other)))


def _conjugate(x: Any) -> Any:
    if not np.iscomplexobj(x):
        return x
    return _beside(np.asarray(np.conj(devices.moved(x, None))), x) if devices.is_on_device(x) else np.conj(x)


def _mul(link: Link, position: int, grad: Array) -> Array:
    others = [x for at, x in enumerate(link.inputs) if at != position]
    other = data_of(others[0]) if others else next(iter(link.params.values()))
    grad = _call("Mul", grad, _conjugate(other))
    shape = link.inputs[position].shape
    padded = (1,) * (grad.ndim - len(shape)) + shape
    spread = [axis for axis, size in enumerate(padded) if size != grad.shape[axis]]
    return (_call("ReduceSum", grad, spread, True) if spread else grad).reshape(shape)


def _index_select(link: Link, position: int, grad: Array) -> Array:
    x = link.inputs[0]
    index = np.array(link.params["index"], np.int64) if "index" in link.params else data_of(link.inputs[1])
    return _call("IndexAdd", _beside(np.zeros(x.shape, grad.dtype), grad), link.params["dim"], index, grad)


def _select_range(link: Link, position: int, grad: Array) -> Array:
    total = _beside(np.zeros(link.inputs[0].shape, grad.dtype), grad)
    before = (slice(None),) * (link.params["dim"] % total.ndim)
    _call("ViewCopy", grad, total[(*before, slice(link.params["low"], link.params["high"]))])
    return total


def _to(link: Link, position: int, grad: Array) -> Array:
    return _beside(grad, link.inputs[0])


# Each gives the gradient of the input at a position.
GRADIENTS: dict[str, Callable[[Link, int, Array], Array]] = {
    "Mul": _mul,
    "Muls": _mul,
    "Select": _index_select,
    "IndexSelect": _index_select,
    "SelectRange": _select_range,
    "To": _to,
}


def _sources(tensor: Tensor) -> list[tuple[int, Tensor]]:
    inputs = tensor.link.inputs if tensor.link else ()
    return [(position, x) for position, x in enumerate(inputs) if isinstance(x, Tensor) and x.requires_grad]


def _require_gradient(link: Link) -> None:
    if link.op not in GRADIENTS:
        raise DispatchError(f"backward: there is no gradient for {link.op}, only for {', '.join(GRADIENTS)}")
    if link._versions and tuple(map(version_of, link.inputs)) != link._versions:
        raise DispatchError(f"backward: an input of {link.op} has been written since, so its gradient is lost")


def _in_order(root: Tensor) -> list[Tensor]:
    """The tensors that root depends on, each before its own inputs. Refuses what cannot be differentiated."""
    order = []
    seen = set()
    stack = [(root, False)]  # a tensor comes up twice: to visit its inputs, and once they are finished
    while stack:
        tensor, is_finished = stack.pop()
        if is_finished:
            order.append(tensor)
        elif tensor not in seen:
            seen.add(tensor)
            stack += [(tensor, True), *((x, False) for _, x in _sources(tensor))]
            if tensor.link:
                _require_gradient(tensor.link)
    return order[::-1]


def _added(total: Any, grad: Array) -> Array:
    return grad if total is None else _call("Add", total, grad)


def _on_arch_of(link: Link | None) -> contextlib.AbstractContextManager[Any]:
    return use_arch(link._arch) if link and link._arch else contextlib.nullcontext()


def backward(root: Tensor, grad: Any) -> None:
    if not root.requires_grad:
        raise DispatchError("backward: this tensor does not require grad, nor did any of its inputs")
    if is_masked(grad):
        raise not_an_array("backward: grad", grad)
    if grad is None and data_of(root).size == 1:
        grad = np.ones(root.shape, root.dtype)
    if is_array(grad):
        grad = devices.moved(data_of(grad), None)
    try:
        seed = None if grad is None else np.array(grad, root.dtype)
    except (TypeError, ValueError, RuntimeError):  # PyTorch raises the last for a tensor that requires grad
        raise not_an_array("backward: grad", grad) from None
    if seed is None or seed.shape != root.shape:
        raise DispatchError(f"backward: grad must have the tensor's shape, {list(root.shape)}")
    order = _in_order(root)
    grads = {root: _beside(seed, root)}
    for tensor in order:
        if link := tensor.link:
            incoming = grads.pop(tensor)
            with _on_arch_of(link):
                for position, x in _sources(tensor):
                    part = GRADIENTS[link.op](link, position, incoming)
                    grads[x] = _added(grads.get(x), part if part.dtype == x.dtype else _call("Cast", part, x.dtype))
    with _on_arch_of(root.link):
        totals = {leaf: _added(leaf.grad, total) for leaf, total in grads.items()}
    for leaf, total in totals.items():
        leaf.grad = Tensor(total)
