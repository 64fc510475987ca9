"""Convolution over 1, 2 or 3 dimensions, and its gradients.

A transposed convolution is the input gradient of a plain one, so three routines serve all the cases.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from opdispatch.core.dtypes import promote
from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.core.specs import Attribute
from opdispatch.planning import formats, l0
from opdispatch.planning.ir import Value
from opdispatch.planning.l2 import cube
from opdispatch.planning.l2.windows import Window, per_axis, positions, window_attributes, window_of
from opdispatch.planning.planner import Planner
from opdispatch.registry.facts import ByChip, DtypeList
from opdispatch.registry.options.products import ConvolutionOptions

GRAD_INPUT, GRAD_WEIGHT, GRAD_BIAS = range(3)  # positions among the gradients


def _window(x: Value, weight: Value, stride: Shape, padding: Shape, dilation: Shape) -> Window:
    if x.rank not in (3, 4, 5) or weight.rank != x.rank:
        raise refusal(f"input {list(x.shape)} and weight {list(weight.shape)} must both have rank 3, 4 or 5")
    if 0 in weight.shape[2:]:
        raise refusal(f"weight has the shape {list(weight.shape)}, so its window is empty")
    return window_of(weight.shape[2:], stride, padding, dilation)


def _output_shape(
    x: Value, weight: Value, window: Window, transposed: bool, output_padding: Shape, groups: int
) -> Shape:
    if groups < 1 or weight.shape[0] % groups:
        raise refusal(f"groups is {groups}, but must be positive and divide weight's first size, {weight.shape[0]}")
    in_channels, out_channels = weight.shape[1] * groups, weight.shape[0]
    if transposed:
        in_channels, out_channels = out_channels, in_channels
    if x.shape[1] != in_channels:
        raise refusal(
            f"input has {x.shape[1]} channels, but weight {list(weight.shape)} with groups {groups} takes {in_channels}"
        )
    if not transposed:
        return (x.shape[0], out_channels, *positions(window, x.shape[2:]))
    extras = per_axis("output_padding", output_padding, len(window), least=0)
    if any(extra >= max(slide.stride, slide.dilation) for slide, extra in zip(window, extras, strict=True)):
        raise refusal(f"output_padding is {list(extras)}, but must be smaller than the stride or the dilation")
    sizes = [slide.covered(size) + extra for slide, size, extra in zip(window, x.shape[2:], extras, strict=True)]
    if min(sizes) < 1:
        raise refusal(f"the padding leaves the output the sizes {sizes}, but they must be positive")
    return (x.shape[0], out_channels, *sizes)


def _note_other_routes(p: Planner[ConvolutionOptions], x: Value, weight: Value, transposed: bool) -> None:
    cube.note_empty(p, [x, weight])
    if x.rank == 4 and not transposed:
        p.caveat("some 2-D convolutions take another route, depending on their shapes and strides")
    else:
        kind = f"transposed {x.rank - 2}-D" if transposed else f"{x.rank - 2}-D"
        doubt = f"{kind} convolution has a route of its own, which is not known; these are plain 2-D's launches"
        p.caveat(doubt, "core")


class _Operand(NamedTuple):
    launched: Value  # what the kernel takes, which in a private format holds no data
    values: Value


def _images(p: Planner[ConvolutionOptions], x: Value, dtype: str) -> _Operand:
    """Launch the Cast and the change of format that the kernel needs."""
    x = l0.cast(p, x, dtype)
    if not p.options.private_format:
        return _Operand(x, x)
    return _Operand(formats.trans_data(p, x, formats.images(p, x.shape, dtype)), x)


def _filters(p: Planner[ConvolutionOptions], weight: Value, dtype: str, groups: int) -> _Operand:
    """As `_images`. A grouped weight takes a second step."""
    weight = l0.cast(p, weight, dtype)
    if not p.options.private_format:
        return _Operand(weight, weight)
    tiled = formats.trans_data(p, weight, formats.filters(p, weight.shape, dtype))
    if groups > 1:
        grouped = formats.filters(p, weight.shape, dtype, groups)
        tiled = formats.trans_data(p, tiled, grouped, is_cleared=p.options.clears_grouped_weight)
    return _Operand(tiled, weight)


def _attributes(window: Window, groups: int, transposed: bool) -> dict[str, Attribute]:
    return window_attributes(window) | {"groups": groups, "transposed": transposed}


def _launch(
    p: Planner[ConvolutionOptions],
    kernel: str,
    inputs: Sequence[Value],
    shape: Shape,
    attributes: Mapping[str, Attribute],
    tiled_form: Callable[[Planner, Shape, str], Value] = formats.images,
) -> Value:
    dtype = inputs[0].dtype
    if not p.options.private_format:
        return p.launch_new(kernel, inputs, shape, dtype, attributes=attributes)
    tiled = tiled_form(p, shape, dtype)
    p.launch(kernel, inputs, [tiled], attributes=attributes)
    return formats.trans_data(p, tiled, p.new(shape, dtype))


def _also_accept(p: Planner[ConvolutionOptions], dtypes: frozenset[str]) -> None:
    """Widen the lists of the op itself, as the output is checked against it again once the family returns."""
    additions = tuple(f"+{dtype}" for dtype in sorted(dtypes))
    on_every_chip: DtypeList = ByChip(((None, additions),))
    wider = {name: p.op.accepts[name].then(on_every_chip) for name in p.op.deferred}
    p.op = replace(p.op, accepts=p.op.accepts | wider)


def _require_dtypes(p: Planner[ConvolutionOptions], x: Value, weight: Value, transposed: bool) -> None:
    if transposed and p.options.transposed_also:
        _also_accept(p, p.options.transposed_also)
    p.require("input", x.dtype)
    p.require("weight", weight.dtype)
    p.require("output", p.out_dtype(cube.common_dtype(x, weight)))


def convolution(
    p: Planner[ConvolutionOptions],
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    transposed: bool,
    output_padding: Shape,
    groups: int,
    cube_math_type: int | None,
) -> Value:
    _require_dtypes(p, x, weight, transposed)
    window = _window(x, weight, stride, padding, dilation)
    if p.options.plain_2d_only and (transposed or len(window) != 2):
        raise refusal(f"input has rank {x.rank} and transposed is {transposed}, but only rank 4 with False is taken")
    shape = _output_shape(x, weight, window, transposed, output_padding, groups)
    if bias and bias.shape != shape[1:2]:
        raise refusal(f"bias has the shape {list(bias.shape)}, but the output's channels need [{shape[1]}]")
    common = cube.common_dtype(x, weight)
    dtype = cube.compute_dtype(p, common, cube_math_type)
    _note_other_routes(p, x, weight, transposed)

    x = l0.contiguous(p, x)
    weight = l0.contiguous(p, weight)
    bias = l0.contiguous(p, bias) if bias else None
    images = _images(p, x, dtype)
    filters = _filters(p, weight, dtype, groups)
    inputs = [images.launched, filters.launched]
    if bias:
        if dtype not in p.options.keeps_bias_dtype:
            bias = l0.cast(p, bias, dtype)
        inputs.append(bias)
    result = _launch(p, p.options.forward_kernel, inputs, shape, _attributes(window, groups, transposed))

    sums = cube.accumulator(p, result)
    routine = "correlate_transposed" if transposed else "correlate"
    p.compute(routine, [images.values, filters.values], [sums], window=window, groups=groups)
    bias_by_channel = bias.reshape([bias.size] + [1] * len(window)) if bias else None
    result = cube.finish(p, sums, result, bias_by_channel)
    return l0.cast(p, result, p.out_dtype(common))


def _gradient_dtype(p: Planner[ConvolutionOptions], position: int, tensor: Value, name: str) -> str:
    """The dtype of the output at this position, which is the gradient of `tensor`."""
    dtype = p.out_dtype(tensor.dtype, position)
    if p.options.same_dtypes and dtype != tensor.dtype:
        raise refusal(
            f"{p.op.signature.outputs[position]} is {dtype}, but must have the dtype of {name}, {tensor.dtype}"
        )
    return dtype


def _bias_gradient(p: Planner[ConvolutionOptions], grad: Value) -> Value:
    all_but_channels = (0, *range(2, grad.rank))
    result = p.launch_new("ReduceSum", [grad], grad.shape[1:2], grad.dtype, attributes={"axes": all_but_channels})
    sums = cube.accumulator(p, result)
    p.compute("sum_channels", [grad], [sums])
    return l0.cast(p, cube.finish(p, sums, result), _gradient_dtype(p, GRAD_BIAS, grad, "grad_output"))


def convolution_backward(
    p: Planner[ConvolutionOptions],
    grad: Value,
    x: Value,
    weight: Value,
    bias_sizes: Shape | None,  # unused, as grad_output's shape says the same
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    transposed: bool,
    output_padding: Shape,
    groups: int,
    output_mask: tuple[bool, ...],
    cube_math_type: int | None,
) -> list[Value | None]:
    window = _window(x, weight, stride, padding, dilation)
    shape = _output_shape(x, weight, window, transposed, output_padding, groups)
    if grad.shape != shape:
        raise refusal(f"grad_output has the shape {list(grad.shape)}, but the convolution's output has {list(shape)}")
    if len(output_mask) != 3:
        raise refusal(f"output_mask has {len(output_mask)} values, but needs one for each of the 3 gradients")
    wants_input, wants_weight, wants_bias = output_mask
    dtype = cube.compute_dtype(p, promote(grad.dtype, x.dtype, weight.dtype), cube_math_type)
    if dtype in p.options.one_gradient:
        if wants_input and wants_weight and not transposed:
            raise refusal(f"output_mask asks for grad_input and grad_weight, but {dtype} gives both only if transposed")
        p.caveat(f"{dtype} has further rules, which are not known, so the chip may refuse this call", "refusal")
    if p.options.groups_may_narrow and groups > 1 and dtype == "float32":
        doubt = "with several groups the chip may round a float32 gradient through float16; here it is not rounded"
        p.caveat(doubt, "values")
    _note_other_routes(p, x, weight, transposed)

    grad, x, weight = (l0.contiguous(p, each) for each in (grad, x, weight))
    attributes = _attributes(window, groups, transposed)

    def computed(result: Value, routine: str, values: Sequence[Value], out_dtype: str) -> Value:
        sums = cube.accumulator(p, result)
        p.compute(routine, values, [sums], window=window, groups=groups)
        return l0.cast(p, cube.finish(p, sums, result), out_dtype)

    def input_gradient(filters: _Operand, features: _Operand) -> Value:
        result = _launch(p, p.options.input_kernel, [features.launched, filters.launched], x.shape, attributes)
        routine = "correlate" if transposed else "correlate_transposed"
        return computed(result, routine, [features.values, filters.values], _gradient_dtype(p, GRAD_INPUT, x, "input"))

    def weight_gradient(images: _Operand, features: _Operand) -> Value:
        inputs, tiled_form = [images.launched, features.launched], functools.partial(formats.filters, groups=groups)
        result = _launch(p, p.options.filter_kernel, inputs, weight.shape, attributes, tiled_form)
        values = [features.values, images.values] if transposed else [images.values, features.values]
        out_dtype = _gradient_dtype(p, GRAD_WEIGHT, weight, "weight")
        return computed(result, "convolution_weight_gradient", values, out_dtype)

    grad_input = grad_weight = None
    if p.options.separate_gradients:
        if wants_bias or (wants_input and wants_weight):
            p.caveat("the order is a profile's, of the aclop path; aclnn may sum first, and tile grad_output only once")
        cast_grad = l0.cast(p, grad, dtype) if wants_input or wants_weight else grad
        if wants_input:
            grad_input = input_gradient(_filters(p, weight, dtype, groups), _images(p, cast_grad, dtype))
        if wants_weight:
            grad_weight = weight_gradient(_images(p, x, dtype), _images(p, cast_grad, dtype))
        return [grad_input, grad_weight, _bias_gradient(p, grad) if wants_bias else None]

    grad_bias = _bias_gradient(p, grad) if wants_bias else None
    if wants_input or wants_weight:
        features = _images(p, grad, dtype)
        images = _images(p, x, dtype) if wants_weight else None
        if wants_input:
            grad_input = input_gradient(_filters(p, weight, dtype, groups), features)
        if images:
            grad_weight = weight_gradient(images, features)
    return [grad_input, grad_weight, grad_bias]
