"""Random ops. The chip's launches are recorded, and one routine draws for all of them."""

import math
from typing import Any

from opdispatch.core.dtypes import BOOL, FLOATING, INTEGER, REAL_OF, kind, rounded
from opdispatch.core.errors import DispatchError, refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2.promotion import BITS_PER_BYTE, integer_range
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.random import SamplingOptions

SIGNIFICANT_BITS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
LARGEST_FLOAT16 = 65504


def _draw(
    p: Planner[SamplingOptions],
    routine: str,
    inputs: list[Value],
    result: Value,
    seed: Scalar | None,
    offset: Scalar,
    **params: Any,
) -> Value:
    """Write the random values, for all the launches recorded so far."""
    for name, scalar in (("seed", seed), ("offset", offset)):
        if scalar and kind(scalar.dtype) > INTEGER:
            raise DispatchError(f"{name} must be a whole number, not a {scalar.dtype}")
    if p.options.pytorch_kernel:
        p.caveat(f"after aclnnSetPytorchRandom(1), the chip draws with {p.options.pytorch_kernel}")
    key = [p.constant(scalar, "uint64") for scalar in (seed, offset)] if seed else []
    p.compute(routine, [*inputs, *key], [result], **params)
    return result


def _launch_like(p: Planner, kernel: str, x: Value, *others: Value | float) -> Value:
    """Record a launch whose result is like its first input."""
    operands = [each if isinstance(each, Value) else p.constant(each, x.dtype) for each in others]
    return p.launch_new(kernel, [x, *operands], x.shape, x.dtype)


def _launch_cast(p: Planner, x: Value, dtype: str) -> Value:
    return x if x.dtype == dtype else p.launch_new("Cast", [x], x.shape, dtype, hidden=True)


def _generator(p: Planner[SamplingOptions]) -> str:
    if p.options.generator is None:
        raise DispatchError(f"the registry gives {p.op.name} no `generator` rule on {p.arch.name}")
    return p.options.generator


def _launch_generator(p: Planner[SamplingOptions], x: Value, standard_kernel: str) -> Value:
    """Record the launch that draws for x. `standard_kernel` serves the dtypes that are scaled apart."""
    dtype = x.dtype if x.dtype in p.options.own_precision else "float32"
    kernel = standard_kernel if x.dtype in p.options.scaled_apart else _generator(p)
    return p.launch_new(kernel, [], x.shape, dtype)


def _cast_back(p: Planner[SamplingOptions], drawn: Value, dtype: str) -> Value:
    if dtype == "float64" and drawn.dtype != "float64":
        p.narrowing(f"float64 values are drawn in {drawn.dtype} on {p.arch.name}")
    return l0.cast(p, drawn, dtype)


def normal(
    p: Planner[SamplingOptions], x: Value, mean: float, std: float, seed: Scalar | None, offset: Scalar
) -> Value:
    if std < 0 or math.isnan(std):
        raise refusal(f"std is {std}, but must not be negative")
    mean, std = float(mean), float(std)
    # The chip packs and casts self, though no kernel reads its values.
    _launch_cast(p, l0.contiguous(p, x), x.dtype if kind(x.dtype) == FLOATING else "float32")
    drawn = _launch_generator(p, x, "StatelessRandomNormalV2")
    if x.dtype in p.options.scaled_apart:
        scaled = _launch_like(p, "Mul", drawn, std)
        drawn = _launch_like(p, "Add", scaled, mean)
    _draw(p, "normal", [], drawn, seed, offset, mean=mean, std=std)
    return _cast_back(p, drawn, x.dtype)


def uniform(
    p: Planner[SamplingOptions], x: Value, low: float, high: float, seed: Scalar | None, offset: Scalar
) -> Value:
    low, high = float(low), float(high)
    if not 0 <= high - low < math.inf:
        raise refusal(f"from is {low} and to is {high}, but they must be finite, with from <= to")
    l0.contiguous(p, x)  # the chip packs self, though no kernel reads its values
    drawn = _launch_generator(p, x, "StatelessRandomUniformV2")
    if not all(math.isfinite(rounded(bound, drawn.dtype)) for bound in (low, high)):
        raise refusal(f"from is {low} and to is {high}, but both must fit {drawn.dtype}")
    if x.dtype in p.options.scaled_apart:
        scaled = _launch_like(p, "Muls", drawn, high - low)
        drawn = _launch_like(p, "Add", scaled, low)
    _draw(p, "uniform", [], drawn, seed, offset, low=low, high=high)
    return _cast_back(p, drawn, x.dtype)


def _checked_end(dtype: str, low: int, high: int | None) -> int:
    """The end of the range. As in PyTorch, by default it takes in every whole number that the dtype holds exactly."""
    real = REAL_OF.get(dtype, dtype)
    if kind(real) == FLOATING:
        allowed = range(-LARGEST_FLOAT16, LARGEST_FLOAT16 + 1) if real == "float16" else integer_range("int64")
        default = 2 ** SIGNIFICANT_BITS[real] + 1
    else:
        allowed = integer_range(dtype)
        default = allowed.stop
    if high is None:
        high = default
    if not allowed.start <= low < high <= allowed.stop:
        bounds = f"{allowed.start} <= from < to <= {allowed.stop}"
        raise refusal(f"from is {low} and to is {high}, but {dtype} needs {bounds}")
    return high


def _lost_bits(low: int, high: int, dtype: str) -> int:
    """How many low bits this floating dtype drops from the largest whole numbers in [low, high)."""
    magnitude = max(-low, high - 1, 1)
    needed_bits = (magnitude - 1).bit_length()
    return max(needed_bits - SIGNIFICANT_BITS[dtype], 0)


def integers(
    p: Planner[SamplingOptions], x: Value, low: int, high: int | None, seed: Scalar | None, offset: Scalar
) -> Value:
    high = _checked_end(x.dtype, low, high)
    l0.contiguous(p, x)  # the chip packs self, though no kernel reads its values
    drawn = _launch_generator(p, x, "StatelessRandomUniformV2")
    lost_bits = _lost_bits(low, high, drawn.dtype)
    if lost_bits:
        p.narrowing(f"whole numbers are drawn in {drawn.dtype}, so in this range they lie {2**lost_bits} apart")
    if x.dtype in p.options.scaled_apart:
        # The chip scales a standard value u as u * high - (u * low - low).
        times_low = _launch_like(p, "Muls", drawn, float(low))
        subtrahend = _launch_like(p, "Sub", times_low, float(low))
        times_high = _launch_like(p, "Muls", drawn, float(high))
        drawn = _launch_like(p, "Sub", times_high, subtrahend)
    if kind(x.dtype) == BOOL:
        drawn = _launch_like(p, "Round", drawn)
    elif kind(x.dtype) >= FLOATING and x.dtype not in p.options.needs_no_cast:
        drawn = _launch_cast(p, drawn, "int64")
    result = _launch_cast(p, drawn, x.dtype)
    return _draw(p, "integers", [], result, seed, offset, low=low, high=high, lost_bits=lost_bits)


def _is_probability(value: float) -> bool:
    return 0 <= value <= 1


def _certain_outcome(prob: float) -> int | None:
    return int(prob) if prob in (0, 1) else None


def _launch_stateless_bernoulli(p: Planner[SamplingOptions], x: Value, prob: Scalar) -> Value:
    declined = None
    dtype = "float32" if p.options.float32_prob else prob.dtype
    if dtype not in p.options.aicore_probs:
        declined = f"StatelessBernoulli takes no {dtype} probability on AiCore"
    inputs = [x, p.constant(prob, dtype)]
    return p.launch_new("StatelessBernoulli", inputs, x.shape, x.dtype, declined=declined)


def _launch_masked_ones(p: Planner[SamplingOptions], x: Value) -> Value:
    """Draw a bit for each element, and apply that mask to a tensor of ones."""
    dtype = x.dtype if x.dtype in p.options.own_precision else "float16"
    block_bytes = p.options.mask_multiple
    blocks = math.ceil(x.size / (block_bytes * BITS_PER_BYTE))
    mask = p.launch_new(_generator(p), [], [blocks * block_bytes], "uint8")
    ones = p.launch_new("Fill", [p.constant(1, dtype)], x.shape, dtype)
    masked = _launch_like(p, "DropOutDoMask", ones, mask)
    return _launch_cast(p, masked, x.dtype)


def bernoulli(p: Planner[SamplingOptions], x: Value, prob: Scalar, seed: Scalar | None, offset: Scalar) -> Value:
    if not p.guard(prob, _is_probability):
        raise refusal("prob must lie in [0, 1]")
    x = l0.contiguous(p, x)
    if p.options.generator == "StatelessBernoulli":
        result = _launch_stateless_bernoulli(p, x, prob)
    else:
        outcome = p.guard(prob, _certain_outcome)
        if outcome is not None:
            return l0.filled_like(p, x, outcome)
        result = _launch_masked_ones(p, x)
    return _draw(p, "bernoulli", [p.constant(prob, "float64")], result, seed, offset)


def _generates_exponentials(p: Planner[SamplingOptions]) -> bool:
    """Multinomial's generator gives exponential values, or else uniform ones."""
    return p.options.generator == "StatelessExponential"


def _launch_exponential_noise(p: Planner[SamplingOptions], x: Value) -> Value:
    if _generates_exponentials(p):
        return p.launch_new(_generator(p), [], x.shape, x.dtype)
    noise = p.launch_new(_generator(p), [], x.shape, "float32")
    noise = _launch_like(p, "Sub", noise, 1)
    noise = _launch_like(p, "Log", noise)
    noise = _launch_like(p, "Abs", noise)
    noise = _launch_like(p, "Add", noise, 0)
    return _launch_cast(p, noise, x.dtype)


def _launch_top_scores(p: Planner[SamplingOptions], weights: Value, shape: list[int]) -> Value:
    """Divide the weights by exponential noise, and take the largest."""
    scores = _launch_like(p, "RealDiv", weights, _launch_exponential_noise(p, weights))
    index = p.new(shape, "int64" if _generates_exponentials(p) else "int32")
    count = shape[-1]
    last_axis = weights.rank - 1
    if count == 1:
        p.launch("ArgMaxV2", [scores], [index], attributes={"axis": last_axis})
    else:
        top_scores = p.new(shape, weights.dtype)
        p.launch("TopKV2", [scores], [top_scores, index], attributes={"axis": last_axis, "k": count})
        if count > p.options.radix_top_k_above and weights.dtype in p.options.radix_top_k:
            p.caveat("very long rows may launch RadixTopK in place of TopKV2")
    return _launch_cast(p, index, "int64")


def _launch_running_shares(p: Planner[SamplingOptions], weights: Value) -> Value:
    """The running sums of each row of weights, scaled to end at 1."""
    last_axis = weights.rank - 1
    total_shape = [*weights.shape[:-1], 1]
    total = p.launch_new("ReduceSum", [weights], total_shape, weights.dtype, attributes={"axes": (last_axis,)})
    shares = _launch_like(p, "RealDiv", weights, total)
    return p.launch_new("Cumsum", [shares], shares.shape, shares.dtype, attributes={"axis": last_axis})


def _launch_search(p: Planner[SamplingOptions], weights: Value, shape: list[int]) -> Value:
    """Look uniform values up in the running sums of the weights."""
    if _generates_exponentials(p):
        return p.launch_new("StatelessSampleMultinomial", [_launch_running_shares(p, weights)], shape, "int64")
    *batch, categories = weights.shape
    points = p.launch_new(_generator(p), [], shape, "float32")
    bounds = _launch_running_shares(p, weights).reshape([*batch, 1, categories])
    points = _launch_cast(p, points, weights.dtype).reshape([*shape, 1])
    # A point's category is the number of bounds that it has passed.
    is_past = p.launch_new("GreaterEqual", [points, bounds], [*shape, categories], "bool")
    passed = _launch_cast(p, is_past, "int64")
    return p.launch_new("ReduceSum", [passed], shape, "int64", attributes={"axes": (passed.rank - 1,)})


def multinomial(
    p: Planner[SamplingOptions], x: Value, count: int, replacement: bool, seed: Scalar | None, offset: Scalar
) -> Value:
    if x.rank not in (1, 2) or x.shape[-1] == 0:
        raise refusal(f"self has the shape {list(x.shape)}, but must have rank 1 or 2, and at least one category")
    if count < 1 or (count > x.shape[-1] and not replacement):
        raise refusal(f"numsamples is {count}, but must be positive, and at most {x.shape[-1]} without replacement")
    x = l0.contiguous(p, x)
    shape = [*x.shape[:-1], count]
    is_composed = x.dtype in p.options.composed and x.size > p.options.composed_above
    if not is_composed:
        attributes = {"replacement": replacement}
        result = p.launch_new("MultinomialWithReplacement", [x], shape, "int64", attributes=attributes)
    elif replacement and count > 1:
        result = _launch_search(p, x, shape)
    else:
        result = _launch_top_scores(p, x, shape)
    return _draw(p, "multinomial", [x], result, seed, offset, replacement=replacement)
