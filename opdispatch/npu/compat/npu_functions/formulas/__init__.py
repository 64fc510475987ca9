"""The values of the computed functions, in plain PyTorch on host tensors. A module here holds one family."""

from opdispatch.npu.compat.npu_functions.formulas import attention, experts, layers, products, training
from opdispatch.npu.compat.npu_functions.formulas.base import FORMULAS, NotComputed

__all__ = ["FORMULAS", "NotComputed", "attention", "experts", "layers", "products", "training"]
