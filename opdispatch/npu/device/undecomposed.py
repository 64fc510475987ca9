"""Ops that PyTorch would decompose and torch_npu keeps whole, with their backward passes."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import conversions, kernel, values
from opdispatch.npu.mapping.calls import AtenOp, tensors_in
from opdispatch.npu.torch_internals import tree_flatten, tree_unflatten


def as_op(name: str, function: Callable[..., Any]) -> AtenOp:
    """A Python function on host tensors, as one op."""
    return AtenOp(name, function, {each.name: each.default for each in inspect.signature(function).parameters.values()})


@functools.cache
def _backward_of(op: AtenOp) -> AtenOp:
    def gradients(grads: list[Any], args: list[Any], wanted: list[bool], kwargs: tuple[Any, ...]) -> Any:
        """Compute the op again, this time under PyTorch's autograd. `wanted` has a flag for each tensor in `args`."""
        leaves, structure = _flattened(args)
        inputs = []
        for position, is_wanted in zip(_tensor_positions(leaves), wanted, strict=True):
            if is_wanted:
                leaves[position] = leaves[position].detach().requires_grad_()
                inputs.append(leaves[position])
        with torch.enable_grad():
            results = values.host_kernel(op)(*_unflattened(leaves, structure), **dict(kwargs))
            pairs = zip(tensors_in(results), grads, strict=False)  # results that are no tensors come last
            grad_of = {y: grad for y, grad in pairs if y.requires_grad and grad is not None}
            if not grad_of:
                return [None] * len(inputs)
            return list(torch.autograd.grad(list(grad_of), inputs, list(grad_of.values()), allow_unused=True))

    backward = as_op(f"{op.name.partition('.')[0]}_backward", gradients)
    backward.is_random = op.is_random
    backward.adapter = op.backward_adapter
    return backward


def _flattened(args: Sequence[Any]) -> tuple[list[Any], Any]:
    """The leaves and the structure. Most calls have no lists, and so no structure, which is slow to make."""
    has_lists = any(isinstance(each, (list, tuple, dict)) for each in args)
    return tree_flatten(args) if has_lists else (list(args), None)


def _unflattened(leaves: Sequence[Any], structure: Any) -> Sequence[Any]:
    return leaves if structure is None else tree_unflatten(leaves, structure)


def _tensor_positions(leaves: Sequence[Any]) -> list[int]:
    return [position for position, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]


@contextlib.contextmanager
def _replaying(random_state: torch.Tensor | None) -> Iterator[None]:
    """Draw the numbers that the forward pass drew, for the same dropout, and leave the generator as it was."""
    generator = state.device.generator
    before = generator.get_state()
    if random_state is not None:
        generator.set_state(random_state)
    try:
        yield
    finally:
        generator.set_state(before)


class _Whole(torch.autograd.Function):
    """One op forward, and one backward. Its arguments come flattened, since autograd does not look into lists."""

    @staticmethod
    def forward(ctx: Any, op: AtenOp, kwargs: dict[str, Any], structure: Any, *leaves: Any) -> Any:
        ctx.op = op
        ctx.kwargs = kwargs
        ctx.structure = structure
        ctx.tensor_positions = _tensor_positions(leaves)
        ctx.other_leaves = [None if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves]
        ctx.save_for_backward(*tensors_in(leaves))
        ctx.random_state = state.device.generator.get_state() if op.is_random else None
        results = kernel.run(op, *_unflattened(leaves, structure), **kwargs)
        if op.differentiable_results is not None:
            ctx.mark_non_differentiable(*list(tensors_in(results))[op.differentiable_results :])
            ctx.set_materialize_grads(False)
        return results

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *grads: Any) -> Any:
        _op, _kwargs, _structure, *needs_grad = ctx.needs_input_grad
        if all(grad is None for grad in grads):
            return (None,) * len(ctx.needs_input_grad)
        leaves = list(ctx.other_leaves)
        for position, tensor in zip(ctx.tensor_positions, ctx.saved_tensors, strict=True):
            leaves[position] = tensor
        args = list(_unflattened(leaves, ctx.structure))
        wanted = [needs_grad[position] for position in ctx.tensor_positions]
        with _replaying(ctx.random_state):
            found = iter(kernel.run(_backward_of(ctx.op), list(grads), args, wanted, tuple(ctx.kwargs.items())))
        return None, None, None, *(next(found) if is_needed else None for is_needed in needs_grad)


def _with_constant_target(op: AtenOp, x: torch.Tensor, target: torch.Tensor, *others: Any) -> tuple[Any, ...]:
    if target.requires_grad and torch.is_grad_enabled():
        fix = "write the loss with logsigmoid, if the target has to be trained"
        state.report("porting", f"on the chip {op.base} gives its target no gradient", fix, op.name)
        target = target.detach()
    return x, target, *others


def run_whole(op: AtenOp, /, *args: Any, **kwargs: Any) -> Any:
    route = op.route(state.current_target())
    if route.no_target_gradient:
        args = _with_constant_target(op, *args)
    needs_grad = torch.is_grad_enabled() and any(x.requires_grad for x in tensors_in(args))
    if not needs_grad:
        return kernel.run(op, *args, **kwargs)
    if op.written or route.on_host:  # the backward pass is then that of PyTorch's parts
        return op.function.decompose(*args, **kwargs)  # type: ignore[attr-defined]
    leaves, structure = _flattened(args)
    return _Whole.apply(op, kwargs, structure, *leaves)


def _summed_product(left: torch.Tensor, right: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
    """A product, summed over the batches that were broadcast. In 16 bits it is rounded after that sum only."""
    product = left @ right
    if product.shape == shape:
        return product
    total = product.sum_to_size(shape)
    if total.numel() < product.numel() and total.dtype in conversions.SIXTEEN_BIT_FLOATS:
        host_left, host_right, host_total = map(torch_internals.on_host, (left, right, total))
        if not (host_left.is_meta or host_right.is_meta):
            with torch_internals.no_autocast():
                host_total.copy_((host_left.float() @ host_right.float()).sum_to_size(shape))
    return total


def _shaped_as(operand: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
    return gradient if gradient.shape == operand.shape else gradient.view(operand.shape)


def _matmul_backward(grad: torch.Tensor, x: torch.Tensor, y: torch.Tensor, wanted: list[bool]) -> tuple[Any, Any]:
    """One Matmul for each gradient that is needed."""
    wants_x, wants_y = wanted
    left, right = x, y  # as matrices
    if y.dim() == 1:
        right = y.unsqueeze(-1)
        grad = grad.unsqueeze(-1)
    if x.dim() == 1:
        left = x.unsqueeze(0)
        grad = grad.unsqueeze(-2)
    for_x = _shaped_as(x, _summed_product(grad, right.mH, left.shape)) if wants_x else None
    if right.dim() == 2:  # the batches fold into one product
        left = left.flatten(0, -2)
        grad = grad.flatten(0, -2)
    for_y = _shaped_as(y, _summed_product(left.mH, grad, right.shape)) if wants_y else None
    return for_x, for_y


def register() -> None:
    for key in (torch_internals.KEY, torch_internals.AUTOGRAD_KEY):
        torch_internals.register("matmul_backward", _matmul_backward, key)
