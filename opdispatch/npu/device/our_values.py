"""`--compute opdispatch`: computing an op's values on host aliases, with our kernels."""

import functools
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from opdispatch.api.dispatch import execute
from opdispatch.api.tensor import Tensor
from opdispatch.core.arrays import numpy_dtype
from opdispatch.core.errors import DispatchError
from opdispatch.npu import state
from opdispatch.npu.device.host_arguments import AtenCall
from opdispatch.npu.mapping.adapters import steps_of
from opdispatch.npu.mapping.calls import AclnnCall, dtype_name, mapped
from opdispatch.npu.mapping.plans import aclnn_arguments, plan_of
from opdispatch.registry.scope import chosen_release
from opdispatch.registry.target import Target
from opdispatch.traces import open_traces

_SEEDS = 1 << 62


def by_opdispatch(call: AtenCall) -> Any:
    """Run the aclnn call that gives an op's results. A DispatchError says that PyTorch has to compute them."""
    if any(x.is_conj() or x.is_neg() for x in call.written()):
        raise DispatchError("NumPy cannot write through a lazy conjugate or negation")
    arguments = call.for_adapters()
    steps = steps_of(call.aten, arguments, call.target)
    main = next(step for step in steps if isinstance(step, AclnnCall) and step.finish)
    assert main.finish
    returned = _execute(main, call.target, arguments.get("generator") or state.device.generator)

    if main.out or call.target.registry.op(main.op).is_inplace:
        results = call.aten.destinations(arguments)
    else:
        arrays = returned if isinstance(returned, tuple) else [returned]
        results = main.finish(*(None if x is None else _to_torch(np.asarray(x)) for x in arrays))
        if "output_mask" not in arguments:  # only a masked result may be None
            results = [results[0].new_empty(0) if result is None else result for result in results]
    return results[0] if len(results) == 1 else tuple(results)


def _execute(call: AclnnCall, target: Target, generator: torch.Generator) -> Any:
    @functools.cache  # a tensor that is given twice must be one array
    def operand(tensor: torch.Tensor) -> Any:
        return to_numpy(tensor) if tensor.dim() else Tensor(to_numpy(tensor))  # a bare 0-d array would be a scalar

    named = aclnn_arguments(call, target, operand)
    if "seed" in target.registry.op(call.op).signature.names:
        named["seed"] = int(torch.randint(_SEEDS, (), generator=generator, device="cpu"))
    if call.out:
        _resize_outs(call, target)
    token = open_traces.set(())  # the verdict's launches are recorded, in every mode
    release_token = chosen_release.set(target.release)
    try:
        return execute(call.op, out=mapped(operand, call.out), arch=target.arch.name, **named)
    finally:
        chosen_release.reset(release_token)
        open_traces.reset(token)


def _resize_outs(call: AclnnCall, target: Target) -> None:
    plan = plan_of(call, target)
    if plan.is_data_dependent:
        raise DispatchError("the shape of out is not known beforehand")
    for out, buffer in zip(call.out or (), plan.outputs, strict=True):
        if out.shape != buffer.spec.shape:
            out.resize_(buffer.spec.shape)


def to_numpy(tensor: torch.Tensor) -> np.ndarray:
    """Tensor.numpy would fix the storage's size, and DLPack is read-only in older NumPy and PyTorch."""
    dtype = numpy_dtype(dtype_name(tensor.dtype))
    if tensor.numel() == 0:
        return np.empty(tensor.shape, dtype)
    tensor = tensor.detach().resolve_conj().resolve_neg()
    interface = {
        "version": 3,
        "data": (tensor.data_ptr(), False),
        "typestr": f"|V{dtype.itemsize}",
        "shape": tuple(tensor.shape),
        "strides": tuple(stride * dtype.itemsize for stride in tensor.stride()),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=tensor)).view(dtype)


def _to_torch(array: np.ndarray) -> torch.Tensor:
    # PyTorch cannot resize memory that NumPy owns, so this copies.
    tensor = torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), device="cpu")
    to_numpy(tensor)[...] = array
    return tensor
