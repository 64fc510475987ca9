"""Reductions and scans read a narrow input as it is, where the chip would first cast all of it to a wider dtype."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opdispatch.core.dtypes import FLOAT8, is_complex, is_floating, widened
from opdispatch.core.specs import TensorSpec
from opdispatch.planning.ir import Buffer, Compute, Map, Value

Work = Map | Compute


def _keeps_every_value(source: str, target: str) -> bool:
    if is_complex(source) or is_complex(target) or source in FLOAT8 or target in FLOAT8:
        return False
    if widened(target) != target:
        return source in ("bool", "int8", "uint8")  # these fit both 16-bit floats
    if source in ("int64", "uint64") and is_floating(target):  # NumPy calls this safe, though it rounds
        return False
    return bool(np.can_cast(widened(source), target))


def _can_read_uncast(node: Compute, source: str, target: str) -> bool:
    if node.routine in ("cumsum", "find_extreme"):
        return _keeps_every_value(source, target)
    if node.routine != "reduce":
        return False
    if node.params["term"] == "same":
        return _keeps_every_value(source, target)
    if node.params["term"] == "is_nonzero":
        return target == "bool" or _keeps_every_value(source, target)
    # Any other term rounds, so it must be computed in the same dtype as after the cast.
    if is_floating(source):
        return widened(source) == target
    return _keeps_every_value(source, target) and node.outputs[0].dtype == widened(target)


def _is_whole_cast(node: Work) -> bool:
    if not isinstance(node, Map) or node.function != "copy":
        return False
    (source,) = node.inputs
    (target,) = node.outputs
    fills_intermediate = target.is_intermediate and target == Value.of(target.buffer)
    has_same_layout = source.shape == target.shape and source.is_contiguous and target.is_contiguous
    return fills_intermediate and has_same_layout and source.dtype != target.dtype


def without_widening_casts(work: Sequence[Work], fuse: bool) -> list[Work]:
    """Point reductions and scans at what was cast for them.

    Unfused, the cast still runs, as each launch does. It is bypassed all the same, so that sums keep their order.
    """
    last_write = {x.buffer: position for position, node in enumerate(work) for x in node.outputs}
    sources: dict[Buffer, Value] = {}
    for position, node in enumerate(work):
        if _is_whole_cast(node):
            (source,) = node.inputs
            (target,) = node.outputs
            if last_write[target.buffer] == position and last_write.get(source.buffer, -1) < position:
                sources[target.buffer] = source
    if not sources:
        return list(work)
    redirected = [new for node in work for new in _reading_source(node, sources)]
    if not fuse:
        return redirected
    unread = sources.keys() - {x.buffer for node in redirected for x in node.inputs}
    return [node for node in redirected if not any(x.buffer in unread for x in node.outputs)]


def _reading_source(node: Work, sources: dict[Buffer, Value]) -> list[Work]:
    if not isinstance(node, Compute) or not node.inputs or node.inputs[0].buffer not in sources:
        return [node]
    cast, *others = node.inputs
    source = sources[cast.buffer]
    if cast.dtype != cast.buffer.spec.dtype or not _can_read_uncast(node, source.dtype, cast.dtype):
        return [node]
    node = replace(node, inputs=(source.view(cast.shape, cast.strides, cast.offset), *others))
    if node.routine != "find_extreme":
        return [node]
    # The search copies the elements that it finds, so they are cast after it.
    values, indices = node.outputs
    found = Value.of(Buffer(TensorSpec(values.shape, source.dtype)))
    return [replace(node, outputs=(found, indices)), Map("copy", (found,), (values,), core=None, launches=())]
