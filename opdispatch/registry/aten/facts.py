"""What torch_npu does on one chip. A field added here can be written in aten.yaml, and in overlays."""

import functools
from collections.abc import Callable, Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict

from opdispatch.registry.aten.hccl import HcclRules
from opdispatch.registry.options.base import NO_LIMIT, Count, Dtypes, Limit, Positive, Settings, dtype_list, rule

AutocastPolicy = Literal["lower", "float32", "float32_result", "widest", "refused"]


class Behaviour(HcclRules):
    """What differs by chip. The dtype lists stand under `dtypes`, and the rest under `rules`."""

    # torch.npu
    soc_name: str = rule("", "what get_device_name gives")
    soc_version: Count = rule(0, "what get_soc_version gives")
    reports_bfloat16: bool = rule(False, "what is_bf16_supported gives")
    has_inf_nan: bool = rule(False, "an overflow gives inf or nan")
    jit_compile: bool = rule(False, "jit_compile is on until the script turns it off")
    has_compatibility_switch: bool = rule(False, "TORCH_NPU_USE_COMPATIBLE_IMPL and use_compatible_impl exist")
    can_forbid_fallback: bool = rule(False, "TORCH_NPU_FALLBACK_CPU_DISABLE exists")

    # The allocator, in bytes
    request_padding: Count = rule(0, "what the allocator adds to a request")
    request_multiple: Positive = rule(1, "a padded request is rounded up to a multiple of this")
    small_request: Count = rule(0, "requests up to this size share small segments")
    small_segment: Count = rule(0, "the size of a small segment")
    large_request: Count = rule(0, "other requests under this size share medium segments")
    medium_segment: Count = rule(0, "the size of a medium segment")
    segment_multiple: Positive = rule(1, "the segment of a larger request is rounded up to a multiple of this")

    # Copies
    keeps_strides: bool = rule(False, "clone, empty_like and casts keep strides, and do not give contiguous results")
    rounding_copies_integers: bool = rule(False, "ceil, round and trunc only copy integers, and do not pass them on")

    # Attention
    fused_attention: bool = rule(False, "scaled_dot_product_attention can be one aclnn call")
    attention_dtypes: Dtypes = dtype_list("the dtypes in which attention is fused")
    attention_max_heads: Count = rule(0, "the most heads with which attention is fused")
    attention_max_head_size: Count = rule(0, "the largest head size with which attention is fused")
    attention_float32_head_multiple: Positive = rule(1, "in float32, fused head sizes are multiples of this")
    attention_expands_masks: bool = rule(False, "a bool mask is expanded to a shape that the fused kernel takes")
    attention_draws_dropout: bool = rule(False, "the fused kernel draws its own dropout mask")
    compatible_attention_max_head_size: Count = rule(0, "the largest fused head size with the compatibility switch on")
    causal_mask_size: Count = rule(0, "the side of the square mask that is made for is_causal")

    # Cube precision
    cube_mode: Count = rule(0, "the cube_math_type that is passed where allow_hf32 is off")
    cube_mode_with_hf32: Count = rule(0, "the cube_math_type that is passed where allow_hf32 is on")

    # Indexing
    masked_fill_dtypes: Dtypes = dtype_list("the dtypes in which x[mask] = value becomes a masked fill")
    scatter_sum_dtypes: Dtypes = dtype_list("the dtypes in which scatter_reduce sums on the device")
    masked_scatter_masks: Literal["whole", "rows", "any"] = rule(
        "whole", "the masks that masked_scatter takes on AiCore: of the tensor's shape, also of whole rows, or any"
    )

    # Layers
    private_formats: bool = rule(False, "private formats are allowed until the script forbids them")
    aclop_convolution_max_dims: Count = rule(0, "with private formats, convolution in up to so many axes is an aclop")
    int32_max_pool3d_indices: bool = rule(False, "max_pool3d gives its indices in int32")
    dropout_mask_alignment: Positive = rule(8, "dropout's mask is padded to a multiple of this many bits")

    # Calls that do not reach aclnn
    absent_dtypes: Dtypes = dtype_list("the dtypes in which the chip cannot compute, even on the aclop path")
    antialias_max_shrink: Limit = rule(NO_LIMIT, "antialiased resizing that shrinks an axis more runs on the host")
    adaptive_max_pool3d_host_dtypes: Dtypes = dtype_list("the dtypes in which adaptive_max_pool3d runs on the host")
    bilinear_refused_dtypes: Dtypes = dtype_list("the dtypes that torch_npu refuses in upsample_bilinear2d")
    svd_dtypes: Dtypes = dtype_list("the dtypes that torch_npu takes in an SVD without out=")
    recurrent_aclop_dtypes: Dtypes = dtype_list("the dtypes in which LSTM and GRU take the aclop path")
    shifted_as_int64: Dtypes = dtype_list("the dtypes that fftshift and ifftshift roll as int64")

    # Lists of tensors
    fused_foreach: bool = rule(False, "a _foreach op can be one aclnn call")
    foreach_max_tensors: Positive = rule(1, "the most tensors in one such call, over its lists and its new results")
    foreach_integers: Dtypes = dtype_list("the dtypes besides the floating ones in which a _foreach op is fused")


class Memberships(Settings):
    """For each entry under `lists`, whether it has an overload."""

    # Who serves the call
    kept_whole: bool = rule(False, "PyTorch would decompose it, and torch_npu does not")
    on_host: bool = rule(False, "torch_npu registers it, but computes it on the host")
    aclop: bool = rule(False, "torch_npu has it only on the aclop path")
    unknown: bool = rule(False, "torch_npu has it, but what it calls is not known")
    unserved: bool = rule(False, "neither torch_npu nor the torch that it is built for has a kernel, so it raises")
    decomposed_by_variable: bool = rule(False, "with TORCH_NPU_USE_COMPATIBLE_IMPL=1, it is left to PyTorch")
    convolves: bool = rule(False, "its cube mode follows torch.npu.conv, and not torch.npu.matmul")
    dtype_only: bool = rule(False, "its arguments do not map to those of its aclnn op")

    # torch_npu's checks
    uploads: bool = rule(False, "it takes inputs of any shape from the host, and uploads them")
    uploads_scalars: bool = rule(False, "it uploads any input that is a 0-d host tensor")
    uploads_last_scalar: bool = rule(False, "it uploads its last input, if that is a 0-d host tensor")
    refuses_first_scalar: bool = rule(False, "it takes a 0-d host tensor on the right, but not on the left")
    pytorch_errors: bool = rule(False, "it rejects bad shapes, dims and counts with PyTorch's message")
    no_index_error: bool = rule(False, "it raises RuntimeError where PyTorch raises IndexError")
    checks_overlap: bool = rule(False, "what it writes may overlap neither itself nor part of an input, as with out=")
    checks_first_input: bool = rule(False, "of its inputs, only the first is checked for overlap")
    refuses_private_formats: bool = rule(False, "it exists only as aclnn, and takes no tensor in a private format")
    rejects_aliases: bool = rule(False, "what it writes may not even be the very same memory as an input")
    may_be_expanded: bool = rule(False, "what it writes may overlap itself")
    needs_momentum: bool = rule(False, "this optimiser refuses a momentum of 0")
    exact_out: bool = rule(False, "its out= must have the result's very dtype, whatever aclnn would take")

    # Computing its values
    widened: bool = rule(False, "its 16-bit floats are computed in float32 even if it is random or mixes dtypes")
    exact_in_16_bits: bool = rule(False, "it moves or selects values, or a CPU rounds it once, so it needs no float32")
    float16_by_steps: bool = rule(False, "in float16 it rounds after each step")
    int32_indices: bool = rule(False, "its index, indices or target may be int32, where PyTorch wants int64")
    no_target_gradient: bool = rule(False, "it gives its target no gradient")
    float32_statistics: bool = rule(False, "its results after the first stay in float32")
    ignores_loss_scale: bool = rule(False, "this optimiser reads neither grad_scale nor found_inf")
    usually_true: bool = rule(False, "where only shapes are kept it answers true, as it would of healthy values")
    reads_values: bool = rule(False, "its inputs' values, or for index its masks', decide a shape or a Python bool")


class Route(Memberships):
    """What torch_npu does with one aten overload."""

    op: str | None = None  # the aclnn op that it calls
    scalar_op: str | None = None  # the one that it calls when an operand is a host scalar
    arguments: tuple[str, ...] = ()  # those that aclnn takes, where they are not the first ones in order

    @property
    def is_registered(self) -> bool:
        """Whether torch_npu has a kernel for it. If not, PyTorch decomposes it or sends it to the host."""
        return self.op is not None or self.unknown or self.on_host or self.aclop


class AtenFacts(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, arbitrary_types_allowed=True)

    behaviour: Behaviour
    ops: Mapping[str, tuple[str, str | None]]  # by overload, its aclnn op and the one for a host scalar
    arguments: Mapping[str, tuple[str, ...]]  # by aten op
    lists: Mapping[str, frozenset[str]]  # read these through `route`
    autocast: Mapping[str, AutocastPolicy]  # by overload
    absent: frozenset[str]  # the aclnn ops that torch_npu asks for, and CANN lacks
    instead: Mapping[str, str]  # by aclnn op, the one that this chip calls in its place
    compatible: Mapping[str, str]  # likewise, with the compatibility switch on
    mirrored: Mapping[str, str]  # by comparison, the one that is turned round for a host scalar on the left
    scalar_first: Mapping[str, str]  # by aclnn op, the one that takes a host scalar on the left

    def on_chip(self, op: str) -> str:
        """The aclnn op that this chip calls for this one."""
        return self.instead.get(op, op)

    @functools.cached_property
    def registered(self) -> list[str]:
        """The overloads for which torch_npu has a kernel."""
        named = set(self.ops).union(*self.lists.values())
        return sorted(name for name in named if not name.endswith(".*") and self.route(name).is_registered)

    @functools.cached_property
    def route(self) -> Callable[[str], Route]:
        """`route("add.Tensor")`. Each is worked out once, since every call on the device asks."""
        return functools.cache(self._route)

    def _route(self, overload: str) -> Route:
        base = overload.rpartition("::")[2].partition(".")[0]
        spellings = (overload, f"{base}.*", f"{base.rstrip('_')}.*")
        memberships = {name: not members.isdisjoint(spellings) for name, members in self.lists.items()}
        op, scalar_op = self.ops.get(overload, (None, None))
        return Route(op=op, scalar_op=scalar_op, arguments=self.arguments.get(base, ()), **memberships)
