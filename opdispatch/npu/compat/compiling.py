"""`torch.compile`, which runs eagerly under a check."""

from typing import Any

import torch

from opdispatch.npu import state


def report(*args: Any, **options: Any) -> None:
    message = "torch.compile ran eagerly for this check; what it would compile for the chip is not modelled"
    state.report("porting", message, "remove it, or use a back end that torch_npu provides")


def _uncompiled(model: Any) -> Any:
    # A compiled module is wrapped in another, which scripts unwrap and which its checkpoints name.
    return torch.compiler.disable(model) if isinstance(model, torch.nn.Module) else model


def compile_eagerly(model: Any = None, **options: Any) -> Any:
    report()
    is_decorator_with_options = model is None
    return _uncompiled if is_decorator_with_options else _uncompiled(model)
