"""What a launch has to do, read from its shapes alone: bytes to move, items to visit and flops."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.core.specs import Launch, TensorSpec
from opdispatch.registry.schema import WorkKind

BLOCK_BYTES = 32  # the least that a core moves
VECTOR_BYTES = 256  # the least that a vector instruction works on
CUBE_SIDE = 16
FLOAT32_PRODUCT_COST = 4  # a convolution rounds to HF32 by default, and pays only twofold
COMPRESSED_MASK = (2048, 2048)  # stands for a causal mask of any size
STATISTICS_WIDTH = 8  # attention keeps softmax's as [batch, heads, queries, 8]
BACKWARD_PRODUCTS = 5  # attention's gradient has five products, where it has two


class Work(NamedTuple):
    nbytes: float
    items: float = 0
    flops: float = 0  # in 16-bit ones, so a float32 flop counts as several


def _elements(spec: TensorSpec) -> int:
    return math.prod(spec.shape)


def _bytes(specs: Iterable[TensorSpec]) -> int:
    return sum(spec.nbytes for spec in specs)


def _most_elements(specs: Iterable[TensorSpec]) -> int:
    return max(map(_elements, specs), default=0)


def _padded_bytes(spec: TensorSpec) -> float:
    """A short row costs as much as a full vector."""
    sizes = [size for size in spec.shape if size != 1]
    if len(sizes) < 2:
        return spec.nbytes
    return math.prod(sizes[:-1]) * max(sizes[-1] * ITEMSIZE[spec.dtype], VECTOR_BYTES)


def _has_whole_blocks(spec: TensorSpec) -> bool:
    return math.prod(spec.shape[-1:]) * ITEMSIZE[spec.dtype] % BLOCK_BYTES == 0


def _is_index(spec: TensorSpec) -> bool:
    return spec.dtype in ("int32", "int64")


def _stream(launch: Launch) -> Work:
    return Work(launch.nbytes, _most_elements(launch.inputs + launch.outputs))


def _write(launch: Launch) -> Work:
    """Any input gives only the shape."""
    return Work(_bytes(launch.outputs), _most_elements(launch.outputs))


def _update(launch: Launch) -> Work:
    """An optimiser writes all that it reads but the gradient, though a profile may list no outputs."""
    read = _bytes(launch.inputs)
    gradient = max((spec.nbytes for spec in launch.inputs), default=0)
    return Work(read + max(_bytes(launch.outputs), read - gradient), _most_elements(launch.inputs))


def _gather(launch: Launch) -> Work:
    """It reads no more of an input than it writes."""
    written = _bytes(launch.outputs)
    read = sum(min(spec.nbytes, written) for spec in launch.inputs)
    return Work(read + written, _most_elements(launch.outputs))


def _index(launch: Launch) -> Work:
    return Work(_gather(launch).nbytes, _most_elements(filter(_is_index, launch.inputs[1:])))


def _scatter(launch: Launch) -> Work:
    """It touches only as much of its target as it has updates for."""
    inputs = launch.inputs
    if len(inputs) > 1 and launch.outputs and inputs[0].nbytes == launch.outputs[0].nbytes:
        inputs = inputs[1:]
    return Work(2 * _bytes(inputs), _most_elements(filter(_is_index, inputs)))


def _permute(launch: Launch) -> Work:
    """Rows of whole blocks move as they are. Others go through the vector unit, one at a time."""
    specs = launch.inputs + launch.outputs
    sizes = [spec.nbytes if _has_whole_blocks(spec) else _padded_bytes(spec) for spec in specs]
    return Work(sum(sizes), _most_elements(specs))


def _rows(launch: Launch) -> Work:
    """A norm works along the last axis. Its statistics are small, and are not rows."""
    specs = launch.inputs + launch.outputs
    most = _most_elements(specs)
    return Work(sum(_padded_bytes(spec) for spec in specs if _elements(spec) == most), most)


def _window(launch: Launch) -> Work:
    """The image in and the image out. A profile overstates the size of a pool's mask."""
    images = launch.inputs[:1] + launch.outputs[:1]
    return Work(_bytes(images), _most_elements(images))


def _batch_and_matrix(spec: TensorSpec, is_tiled: bool) -> tuple[int, int]:
    axes = 4 if is_tiled else 2
    return math.prod(spec.shape[:-axes]), math.prod(spec.shape[-axes:])


def _matmul(launch: Launch) -> Work | None:
    """The three matrices hold MK, KN and MN elements, whichever of them are transposed."""
    if len(launch.inputs) < 2 or not launch.outputs:
        return None
    left, right, result = *launch.inputs[:2], launch.outputs[0]
    tiled = [spec.format.startswith("FRACTAL") for spec in (left, right, result)]
    tiled[-1] = any(tiled) and result.shape[-2:] == (CUBE_SIDE, CUBE_SIDE)  # a table of timings has no output formats
    batches, matrices = zip(*map(_batch_and_matrix, (left, right, result), tiled), strict=True)
    batch = min(max(batches[:2]), batches[2])  # grouped products split their rows among the batch
    flops = 2 * batch * math.prod(map(math.sqrt, matrices))
    slowdown = FLOAT32_PRODUCT_COST if left.dtype == "float32" else ITEMSIZE[left.dtype] / 2
    return Work(launch.nbytes, _elements(result), flops * slowdown)


def _positions(image: TensorSpec, weight: TensorSpec) -> int:
    """The size of an image without its channels."""
    if image.format == "NHWC":
        return math.prod(image.shape[:-1])
    if image.format == "NDC1HWC0":
        return math.prod(image.shape[:2] + image.shape[3:-1])
    is_blocked = len(image.shape) > len(weight.shape)
    return image.shape[0] * math.prod(image.shape[2:-1] if is_blocked else image.shape[2:])


def _weight_elements(weight: TensorSpec) -> int:
    """The cube pads the input channels to a block, which is what makes a depthwise convolution dear."""
    if weight.format.startswith("FRACTAL"):
        return _elements(weight)
    outputs, inputs, *window = weight.shape
    return outputs * max(inputs, BLOCK_BYTES // ITEMSIZE[weight.dtype]) * math.prod(window)


def _convolution(launch: Launch) -> Work | None:
    """Each weight meets each position of the smaller image, in the gradients too."""
    tensors = [spec for spec in launch.inputs + launch.outputs[:1] if len(spec.shape) >= 3]
    if len(tensors) != 3:
        return None
    weight = tensors.pop(_weight_position(launch.kernel or "", tensors))
    positions = min(_positions(image, weight) for image in tensors)
    flops = 2 * positions * _weight_elements(weight)
    return Work(launch.nbytes, _most_elements(tensors), flops * ITEMSIZE[weight.dtype] / 2)


def _weight_position(kernel: str, tensors: Sequence[TensorSpec]) -> int:
    if "BackpropFilter" in kernel:
        return 2
    is_first = "BackpropInput" in kernel and tensors[1].shape[0] == tensors[2].shape[0]  # the images share a batch
    return 0 if is_first else 1


def _key_count(launch: Launch) -> int:
    """The keys in a sequence. A launch does not give its layout, but softmax's statistics show the batch."""
    key = launch.inputs[1]
    for spec in launch.outputs[:1] + launch.inputs[3:]:
        if spec.dtype == "float32" and spec.shape[3:] == (STATISTICS_WIDTH,) and len(key.shape) == 3:
            return math.prod(key.shape[:2]) // max(spec.shape[0], 1)
    return max(key.shape[1:3] if len(key.shape) == 4 else key.shape[:-1])  # with four axes, the batch is the first


def _attention(launch: Launch) -> Work | None:
    if len(launch.inputs) < 3 or len(launch.inputs[1].shape) < 2:
        return None
    query = launch.inputs[0]
    products = BACKWARD_PRODUCTS if "Grad" in (launch.kernel or "") else 2
    flops = 2.0 * products * _elements(query) * _key_count(launch)
    if any(spec.shape == COMPRESSED_MASK for spec in launch.inputs[3:]):
        flops /= 2
    return Work(launch.nbytes, _elements(query), flops * ITEMSIZE[query.dtype] / 2)


_BY_KIND: dict[WorkKind, Callable[[Launch], Work | None]] = {
    "stream": _stream,
    "write": _write,
    "clear": _write,
    "update": _update,
    "gather": _gather,
    "index": _index,
    "scatter": _scatter,
    "permute": _permute,
    "rows": _rows,
    "window": _window,
    "matmul": _matmul,
    "convolution": _convolution,
    "attention": _attention,
}


def work_of(launch: Launch, kind: WorkKind) -> Work | None:
    """None if the shapes do not tell. No profile records those of a launch that clears memory."""
    if not (launch.inputs or launch.outputs or kind == "clear"):
        return None
    return _BY_KIND[kind](launch)
