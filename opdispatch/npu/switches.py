"""The settings of `torch.npu` that change what a call launches. As in torch_npu, they hold for the whole process."""

import enum
import os
from collections.abc import Hashable
from dataclasses import dataclass

from opdispatch.registry.target import Target

COMPATIBLE_VARIABLE = "TORCH_NPU_USE_COMPATIBLE_IMPL"
NO_FALLBACK_VARIABLE = "TORCH_NPU_FALLBACK_CPU_DISABLE"


class CubeMathType(enum.IntEnum):
    KEEP_DTYPE = 0
    ALLOW_FP32_DOWN_PRECISION = 1
    USE_FP16 = 2
    USE_HF32 = 3
    USE_FP32_ADD = 4
    FORCE_GRP_ACC_FOR_FP32 = 4


@dataclass
class _Convolution:
    allow_hf32: bool = True


@dataclass
class _Matmul:
    allow_hf32: bool = False
    _cube_math_type: CubeMathType | None = None

    @property
    def cube_math_type(self) -> CubeMathType | None:
        return self._cube_math_type

    @cube_math_type.setter
    def cube_math_type(self, mode: int | None) -> None:
        self._cube_math_type = None if mode is None else CubeMathType(mode)


@dataclass
class _Compatibility:
    by_variable: bool = False
    by_script: bool | None = None  # this overrides the variable


conv = _Convolution()
matmul = _Matmul()
compatibility = _Compatibility()


def read_environment() -> None:
    """torch_npu does this once, on import."""
    compatibility.by_variable = os.environ.get(COMPATIBLE_VARIABLE) == "1"


def is_compatible_by_variable(target: Target) -> bool:
    return compatibility.by_variable and target.aten.behaviour.has_compatibility_switch


def _asks_for_compatibility() -> bool:
    return compatibility.by_variable if compatibility.by_script is None else compatibility.by_script


def is_compatible(target: Target) -> bool:
    return _asks_for_compatibility() and target.aten.behaviour.has_compatibility_switch


def forbids_fallback(target: Target) -> bool:
    return os.environ.get(NO_FALLBACK_VARIABLE) == "1" and target.aten.behaviour.can_forbid_fallback


def key() -> Hashable:
    """Every switch, for the key of a verdict."""
    return conv.allow_hf32, matmul.allow_hf32, matmul._cube_math_type, _asks_for_compatibility()


def chosen_op(op: str, target: Target) -> str:
    """The aclnn op that is called for this one, on this chip and with the compatibility switch as it stands."""
    if is_compatible(target):
        op = target.aten.compatible.get(op, op)
    return target.aten.on_chip(op)


def cube_mode(target: Target, is_convolution: bool) -> int:
    """The cube_math_type that torch_npu passes."""
    if not is_convolution and matmul.cube_math_type is not None:
        return int(matmul.cube_math_type)
    allows_hf32 = conv.allow_hf32 if is_convolution else matmul.allow_hf32
    chip = target.aten.behaviour
    return chip.cube_mode_with_hf32 if allows_hf32 else chip.cube_mode
