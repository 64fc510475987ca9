"""Convolution over 1, 2 or 3 dimensions, and its gradients.

A transposed convolution is the input gradient of a plain one, so three routines serve all the cases.
"""

from collections.abc import Sequence
from dataclasses import replace

from opdispatch.core.dtypes import FLOAT8, promote
from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.l2 import cube
from opdispatch.planning.l2.windows import Window, per_axis, positions, window_of
from opdispatch.planning.planner import Planner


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
    taken, made = weight.shape[1] * groups, weight.shape[0]
    taken, made = (made, taken) if transposed else (taken, made)
    if x.shape[1] != taken:
        raise refusal(
            f"input has {x.shape[1]} channels, but weight {list(weight.shape)} with groups {groups} takes {taken}"
        )
    if not transposed:
        return (x.shape[0], made, *positions(window, x.shape[2:]))
    extras = per_axis("output_padding", output_padding, len(window), 0)
    if any(extra >= max(slide.stride, slide.dilation) for slide, extra in zip(window, extras, strict=True)):
        raise refusal(f"output_padding is {list(extras)}, but must be smaller than the stride or the dilation")
    sizes = [slide.covered(size) + extra for slide, size, extra in zip(window, x.shape[2:], extras, strict=True)]
    if min(sizes) < 1:
        raise refusal(f"the padding leaves the output the sizes {sizes}, but they must be positive")
    return (x.shape[0], made, *sizes)


def _note_other_routes(p: Planner, x: Value, weight: Value, transposed: bool) -> None:
    cube.note_empty(p, [x, weight])
    if x.rank == 4 and not transposed:
        p.caveat("some 2-D convolutions take another route, depending on their shapes and strides")
    else:
        kind = f"{'transposed ' * transposed}{x.rank - 2}-D"
        p.caveat(f"{kind} convolution has a route of its own, which is not known; these are plain 2-D's launches")


def _operand(p: Planner, x: Value, dtype: str, groups: int = 1) -> tuple[Value, Value]:
    """What the kernel takes, and its values in float32. `groups` is for a weight."""
    x = taken = l0.cast(p, x, dtype)
    if p.rule("private_format"):
        taken = cube.trans_data(p, cube.trans_data(p, x) if groups > 1 else x)
    return taken, cube.widen(p, x)


def _launch(p: Planner, kernel: str, inputs: Sequence[Value], shape: Shape) -> Value:
    result = p.launch_new(p.rule(kernel), inputs, shape, inputs[0].dtype)
    return cube.trans_data(p, result) if p.rule("private_format") else result


def _require_dtypes(p: Planner, x: Value, weight: Value, transposed: bool) -> None:
    if transposed:
        # Amended on the op itself, as the output is checked against it again once the family returns.
        wider = {name: p.op.accepts[name].then(p.op.lists["transposed_also"]) for name in p.op.deferred}
        p.op = replace(p.op, accepts=p.op.accepts | wider)
    p.require("input", x.dtype)
    p.require("weight", weight.dtype)
    p.require("output", p.out_dtype(cube.common_dtype(x, weight)))


def convolution(
    p: Planner,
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
    if p.rule("plain_2d_only") and (transposed or len(window) != 2):
        raise refusal(f"input has rank {x.rank} and transposed is {transposed}, but only rank 4 with False is taken")
    shape = _output_shape(x, weight, window, transposed, output_padding, groups)
    if bias and bias.shape != shape[1:2]:
        raise refusal(f"bias has the shape {list(bias.shape)}, but the output's channels need [{shape[1]}]")
    common = cube.common_dtype(x, weight)
    dtype = cube.compute_dtype(p, common, cube_math_type)
    _note_other_routes(p, x, weight, transposed)

    x, weight, bias = l0.contiguous(p, x), l0.contiguous(p, weight), bias and l0.contiguous(p, bias)
    inputs, values = zip(_operand(p, x, dtype), _operand(p, weight, dtype, groups), strict=True)
    if bias and dtype not in FLOAT8:
        bias = l0.cast(p, bias, dtype)
    result = _launch(p, "forward_kernel", (*inputs, bias) if bias else inputs, shape)
    sums = cube.accumulator(p, result)
    p.compute("correlate_transposed" if transposed else "correlate", values, [sums], window=window, groups=groups)
    result = cube.finish(p, sums, result, bias and bias.reshape([bias.size, *[1] * len(window)]))
    return l0.cast(p, result, p.out_dtype(common))


def _gradient_dtype(p: Planner, position: int, of: Value, name: str) -> str:
    dtype = p.out_dtype(of.dtype, position)
    if p.rule("same_dtypes") and dtype != of.dtype:
        raise refusal(f"{p.op.signature.outputs[position]} is {dtype}, but must have the dtype of {name}, {of.dtype}")
    return dtype


def _bias_gradient(p: Planner, grad: Value) -> Value:
    result = p.launch_new("ReduceSum", [grad], grad.shape[1:2], grad.dtype)
    sums = cube.accumulator(p, result)
    p.compute("sum_channels", [cube.widen(p, grad)], [sums])
    return l0.cast(p, cube.finish(p, sums, result), _gradient_dtype(p, 2, grad, "grad_output"))


def convolution_backward(
    p: Planner,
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
    if dtype in p.listed("one_gradient"):
        if wants_input and wants_weight and not transposed:
            raise refusal(f"output_mask asks for grad_input and grad_weight, but {dtype} gives both only if transposed")
        p.caveat(f"{dtype} has further rules, which are not known, so the chip may refuse this call")
    if p.rule("groups_may_narrow") and groups > 1 and dtype == "float32":
        p.caveat("with several groups the chip may round a float32 gradient through float16; here it is not rounded")
    _note_other_routes(p, x, weight, transposed)

    grad, x, weight = (l0.contiguous(p, each) for each in (grad, x, weight))
    gradients = [None, None, _bias_gradient(p, grad) if wants_bias else None]
    if not (wants_input or wants_weight):
        return gradients
    grad_taken, grad_values = _operand(p, grad, dtype)
    if wants_weight:
        x_taken, x_values = _operand(p, x, dtype)
    if wants_input:
        weight_taken, weight_values = _operand(p, weight, dtype, groups)

    def gradient(result: Value, routine: str, values: Sequence[Value], out_dtype: str) -> Value:
        sums = cube.accumulator(p, result)
        p.compute(routine, values, [sums], window=window, groups=groups)
        return l0.cast(p, cube.finish(p, sums, result), out_dtype)

    if wants_input:
        result = _launch(p, "input_kernel", [grad_taken, weight_taken], x.shape)
        routine = "correlate" if transposed else "correlate_transposed"
        gradients[0] = gradient(result, routine, [grad_values, weight_values], _gradient_dtype(p, 0, x, "input"))
    if wants_weight:
        result = _launch(p, "filter_kernel", [x_taken, grad_taken], weight.shape)
        values = [grad_values, x_values] if transposed else [x_values, grad_values]
        gradients[1] = gradient(result, "convolution_weight_gradient", values, _gradient_dtype(p, 1, weight, "weight"))
    return gradients
