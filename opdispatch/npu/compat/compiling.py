"""`torch.compile`, which runs eagerly under a check."""

from typing import Any

import torch

from opdispatch.npu import state


def report(*args: Any, backend: Any = "inductor", **options: Any) -> None:
    if backend == "cudagraphs":
        state.report("porting", 'the back end "cudagraphs" needs CUDA; this ran eagerly', 'use "npugraphs"')
        return
    message = "torch.compile ran eagerly for this check; what it would compile for the chip is not modelled"
    fix = "install triton-ascend, which the default back end needs on the chip" if backend == "inductor" else None
    state.report("not_modelled", message, fix)


def _uncompiled(model: Any) -> Any:
    # A compiled module is wrapped in another, which scripts unwrap and which its checkpoints name.
    return torch.compiler.disable(model) if isinstance(model, torch.nn.Module) else model


def compile_eagerly(model: Any = None, **options: Any) -> Any:
    report(**options)
    is_decorator_with_options = model is None
    return _uncompiled if is_decorator_with_options else _uncompiled(model)
