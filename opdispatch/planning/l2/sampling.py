"""Random ops. The chip's launches are recorded, and one routine draws for all of them."""

import math
from typing import Any

from opdispatch.core.dtypes import BOOL, FLOATING, INTEGER, ITEMSIZE, REAL_OF, kind, rounded
from opdispatch.core.errors import DispatchError, refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.planner import Planner

SIGNIFICANT_BITS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
MASK_BITS = 128  # a bit mask is padded to a multiple of this


def _draw(
    p: Planner, routine: str, inputs: list[Value], result: Value, seed: Scalar | None, offset: Scalar, **params: Any
) -> Value:
    for name, scalar in (("seed", seed), ("offset", offset)):
        if scalar and kind(scalar.dtype) > INTEGER:
            raise DispatchError(f"{name} must be a whole number, not a {scalar.dtype}")
    if other := p.rule("pytorch_kernel"):
        p.caveat(f"after aclnnSetPytorchRandom(1), the chip draws with {other}")
    key = [p.constant(scalar, "uint64") for scalar in (seed, offset)] if seed else []
    p.compute(routine, [*inputs, *key], [result], **params)
    return result


def _then(p: Planner, kernel: str, x: Value, *others: Value | float) -> Value:
    """Record a launch whose result is like its first input."""
    operands = [each if isinstance(each, Value) else p.constant(each, x.dtype) for each in others]
    return p.launch_new(kernel, [x, *operands], x.shape, x.dtype)


def _then_cast(p: Planner, x: Value, dtype: str) -> Value:
    return x if x.dtype == dtype else p.launch_new("Cast", [x], x.shape, dtype, hidden=True)


def _generated(p: Planner, x: Value, standard_kernel: str) -> Value:
    """Record the launch that draws for x."""
    dtype = x.dtype if x.dtype in p.listed("own_precision") else "float32"
    kernel = standard_kernel if x.dtype in p.listed("scaled_apart") else p.rule("generator")
    return p.launch_new(kernel, [], x.shape, dtype)


def _cast_back(p: Planner, drawn: Value, dtype: str) -> Value:
    if dtype == "float64" != drawn.dtype:
        p.narrowing(f"float64 values are drawn in {drawn.dtype} on {p.arch.name}")
    return l0.cast(p, drawn, dtype)


def normal(p: Planner, x: Value, mean: float, std: float, seed: Scalar | None, offset: Scalar) -> Value:
    if not std >= 0:
        raise refusal(f"std is {std}, but must not be negative")
    mean, std = float(mean), float(std)
    _then_cast(p, l0.contiguous(p, x), x.dtype if kind(x.dtype) == FLOATING else "float32")
    drawn = _generated(p, x, "StatelessRandomNormalV2")
    if x.dtype in p.listed("scaled_apart"):
        drawn = _then(p, "Add", _then(p, "Mul", drawn, std), mean)
    return _cast_back(p, _draw(p, "normal", [], drawn, seed, offset, mean=mean, std=std), x.dtype)


def uniform(p: Planner, x: Value, low: float, high: float, seed: Scalar | None, offset: Scalar) -> Value:
    low, high = float(low), float(high)
    if not 0 <= high - low < math.inf:
        raise refusal(f"from is {low} and to is {high}, but they must be finite, with from <= to")
    l0.contiguous(p, x)
    drawn = _generated(p, x, "StatelessRandomUniformV2")
    if not all(math.isfinite(rounded(bound, drawn.dtype)) for bound in (low, high)):
        raise refusal(f"from is {low} and to is {high}, but both must fit {drawn.dtype}")
    if x.dtype in p.listed("scaled_apart"):
        drawn = _then(p, "Add", _then(p, "Muls", drawn, high - low), low)
    return _cast_back(p, _draw(p, "uniform", [], drawn, seed, offset, low=low, high=high), x.dtype)


def _checked_end(dtype: str, low: int, high: int | None) -> int:
    """The end of the range. As in PyTorch, by default it takes in every whole number that the dtype holds exactly."""
    real = REAL_OF.get(dtype, dtype)
    bits = 1 if dtype == "bool" else 8 * ITEMSIZE[dtype] - dtype.startswith("int")
    if kind(real) == FLOATING:
        largest = 65504 if real == "float16" else (1 << 63) - 1
        first, end, default = -largest, largest + 1, (1 << SIGNIFICANT_BITS[real]) + 1
    else:
        first, end, default = -(1 << bits) * dtype.startswith("int"), 1 << bits, 1 << bits
    high = default if high is None else high
    if not first <= low < high <= end:
        raise refusal(f"from is {low} and to is {high}, but {dtype} needs {first} <= from < to <= {end}")
    return high


def integers(p: Planner, x: Value, low: int, high: int | None, seed: Scalar | None, offset: Scalar) -> Value:
    high = _checked_end(x.dtype, low, high)
    l0.contiguous(p, x)
    drawn = _generated(p, x, "StatelessRandomUniformV2")
    lost_bits = max((max(-low, high - 1, 1) - 1).bit_length() - SIGNIFICANT_BITS[drawn.dtype], 0)
    if lost_bits:
        p.narrowing(f"whole numbers are drawn in {drawn.dtype}, so in this range they lie {1 << lost_bits} apart")
    if x.dtype in p.listed("scaled_apart"):
        below = _then(p, "Sub", _then(p, "Muls", drawn, float(low)), float(low))
        drawn = _then(p, "Sub", _then(p, "Muls", drawn, float(high)), below)
    if kind(x.dtype) == BOOL:
        drawn = _then(p, "Round", drawn)
    elif kind(x.dtype) >= FLOATING and x.dtype not in p.listed("needs_no_cast"):
        drawn = _then_cast(p, drawn, "int64")
    result = _then_cast(p, drawn, x.dtype)
    return _draw(p, "integers", [], result, seed, offset, low=low, high=high, lost_bits=lost_bits)


def bernoulli(p: Planner, x: Value, prob: Scalar, seed: Scalar | None, offset: Scalar) -> Value:
    if not p.guard(prob, lambda value: 0 <= value <= 1):
        raise refusal("prob must lie in [0, 1]")
    x, kernel = l0.contiguous(p, x), p.rule("generator")
    if kernel == "StatelessBernoulli":
        is_taken = prob.dtype in p.listed("aicore_probs")
        declined = None if is_taken else f"{kernel} takes no {prob.dtype} probability on AiCore"
        result = p.launch_new(kernel, [x, p.constant(prob, prob.dtype)], x.shape, x.dtype, declined=declined)
    elif (certain := p.guard(prob, lambda value: int(value) if value in (0, 1) else None)) is not None:
        return l0.filled_like(p, x, certain)
    else:
        dtype = x.dtype if x.dtype in p.listed("own_precision") else "float16"
        mask = p.launch_new(kernel, [], [-(-x.size // MASK_BITS) * MASK_BITS // 8], "uint8")
        ones = p.launch_new("Fill", [p.constant(1, dtype)], x.shape, dtype)
        result = _then_cast(p, _then(p, "DropOutDoMask", ones, mask), x.dtype)
    return _draw(p, "bernoulli", [p.constant(prob, "float64")], result, seed, offset)


def _launch_race(p: Planner, x: Value, shape: list[int]) -> Value:
    """Divide the weights by exponential noise, and take the largest."""
    kernel = p.rule("generator")
    is_exponential = kernel == "StatelessExponential"
    noise = p.launch_new(kernel, [], x.shape, x.dtype if is_exponential else "float32")
    if not is_exponential:
        noise = _then(p, "Abs", _then(p, "Log", _then(p, "Sub", noise, 1)))
        noise = _then_cast(p, _then(p, "Add", noise, 0), x.dtype)
    scores, index = _then(p, "RealDiv", x, noise), p.new(shape, "int64" if is_exponential else "int32")
    if shape[-1] == 1:
        p.launch("ArgMaxV2", [scores], [index])
    else:
        p.launch("TopKV2", [scores], [p.new(shape, x.dtype), index])
        if shape[-1] > 1000 and ITEMSIZE[x.dtype] == 2 and not is_exponential:
            p.caveat("very long rows may launch RadixTopK in place of TopKV2")
    return _then_cast(p, index, "int64")


def _launch_search(p: Planner, x: Value, shape: list[int]) -> Value:
    """Look uniform values up in the running sums of the weights."""
    kernel = p.rule("generator")
    points = None if kernel == "StatelessExponential" else p.launch_new(kernel, [], shape, "float32")
    total = p.launch_new("ReduceSum", [x], [*x.shape[:-1], 1], x.dtype)
    bounds = _then(p, "Cumsum", _then(p, "RealDiv", x, total))
    if points is None:
        return p.launch_new("StatelessSampleMultinomial", [bounds], shape, "int64")
    points = _then_cast(p, points, x.dtype).reshape([*shape, 1])
    operands = [points, bounds.reshape([*x.shape[:-1], 1, x.shape[-1]])]
    is_past = p.launch_new("GreaterEqual", operands, [*shape, x.shape[-1]], "bool")
    return p.launch_new("ReduceSum", [_then_cast(p, is_past, "int64")], shape, "int64")


def multinomial(p: Planner, x: Value, count: int, replacement: bool, seed: Scalar | None, offset: Scalar) -> Value:
    if x.rank not in (1, 2) or x.shape[-1] == 0:
        raise refusal(f"self has the shape {list(x.shape)}, but must have rank 1 or 2, and at least one category")
    if count < 1 or (count > x.shape[-1] and not replacement):
        raise refusal(f"numsamples is {count}, but must be positive, and at most {x.shape[-1]} without replacement")
    x, shape = l0.contiguous(p, x), [*x.shape[:-1], count]
    if x.dtype not in p.listed("composed") or x.size <= p.rule("composed_above"):
        result = p.launch_new("MultinomialWithReplacement", [x], shape, "int64")
    else:
        result = (_launch_search if replacement and count > 1 else _launch_race)(p, x, shape)
    return _draw(p, "multinomial", [x], result, seed, offset, replacement=replacement)
