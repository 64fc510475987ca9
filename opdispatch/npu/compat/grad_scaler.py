"""`torch.npu.amp.GradScaler`, which is torch_npu's own class and not PyTorch's."""

import inspect
from typing import Any

import torch

from opdispatch.npu import state, torch_internals


class GradScaler(torch.amp.GradScaler):
    """It updates the scale with ordinary ops, so it also serves chips that lack AmpUpdateScale."""

    def __init__(self, *args: Any, dynamic: bool = True, **kwargs: Any) -> None:
        super().__init__("npu", *args, **kwargs)
        self._dynamic = dynamic

    def step(self, optimizer: torch.optim.Optimizer, *args: Any, **kwargs: Any) -> Any:
        if self.is_enabled() and torch_internals.unscales_for_itself(optimizer):
            _require_scaler_keyword(optimizer)
            return optimizer.step(*args, grad_scaler=self, **kwargs)
        return super().step(optimizer, *args, **kwargs)

    def update(self, new_scale: float | torch.Tensor | None = None) -> None:
        if new_scale is not None or not self.is_enabled():
            super().update(new_scale)
            return
        scale, good_steps, overflow_flags = torch_internals.end_scaled_iteration(self)
        if not self._dynamic:
            return
        if any(flag.item() for flag in overflow_flags):
            scale.mul_(self.get_backoff_factor())
            good_steps.zero_()
            return
        good_steps.add_(1)
        if good_steps.item() == self.get_growth_interval():
            good_steps.zero_()
            if self.get_scale() * self.get_growth_factor() <= torch.finfo(scale.dtype).max:
                scale.mul_(self.get_growth_factor())


def _require_scaler_keyword(optimizer: torch.optim.Optimizer) -> None:
    try:
        inspect.signature(optimizer.step).bind_partial(grad_scaler=None)
    except TypeError as error:
        name = type(optimizer).__name__
        message = f"torch.npu.amp.GradScaler passes grad_scaler= to a fused {name}, whose step raises TypeError"
        state.report("refused", message, f"pass fused=False to {name}")
        raise TypeError(f"{name}.step() {error}") from None
