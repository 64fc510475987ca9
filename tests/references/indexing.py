import numpy as np
import torch

from references import Reference


def distinct(shape, dtype):
    """Indices that differ along the last dimension."""
    return np.argsort(np.random.default_rng(0).random(shape), axis=-1).reshape(shape).astype(dtype)


def scatter(x, dim, index, src, reduce):
    modes = {1: {"reduce": "add"}, 2: {"reduce": "multiply"}}
    return x.scatter(dim, index.long(), src, **modes.get(reduce, {}))


def counts(shape, dtype):
    """2, 0, 1, 5, 2 and so on: every four add up to 8."""
    return np.resize(np.array([2, 0, 1, 5], dtype), shape)


def in_float32(x):
    return x.float() if x.dtype in (torch.float16, torch.bfloat16) else x


def index_put(x, indices, values, accumulate, unsafe):
    if accumulate:
        return torch.ops.aten.index_put(in_float32(x), indices, in_float32(values), True).to(x.dtype)
    return torch.ops.aten.index_put(x, indices, values)


def embedding_dense_backward(grad, indices, *rest):
    return torch.ops.aten.embedding_dense_backward(grad.float(), indices.long(), *rest).to(grad.dtype)


def one_hot(x, num_classes, on, off, axis):
    hot = torch.nn.functional.one_hot(x.long(), num_classes).movedim(-1, axis).bool()
    return torch.where(hot, torch.as_tensor(on).reshape([]), torch.as_tensor(off).reshape([]))


def repeated(x, repeats, output_size):
    return x.repeat_interleave(repeats, output_size=output_size)


def repeated_along(x, repeats, dim, output_size):
    return x.repeat_interleave(repeats, dim, output_size=output_size)


REFERENCES = {
    "IndexSelect": Reference(
        lambda x, dim, index: x.index_select(dim, index),
        ("T[3,5,7] 1 int32[9]", "T[4,19] -1 int64[33]", "T[3,2] 0 int64[0]", "T[2,0] 0 int64[3]"),
    ),
    "Select": Reference(lambda x, index, dim: x.index_select(dim, index)),
    "IndexAdd": Reference(
        lambda x, dim, index, source, alpha: x.index_add(dim, index, source, alpha=alpha),
        ("T[3,9] 1 int32[5] T[3,5] 2", "T[9,3] 0 int64[5] T[5,3]", "T[2,3] 0 int64[0] T[0,3]"),
        {"index": distinct},
        ulps=2,
        edges=False,
    ),
    "Scatter": Reference(
        scatter,
        ("T[5,9] 1 int32[4,7] T[5,8] add", "T[5,9] -1 int64[5,9] T[5,9] multiply", "T[3,2] 0 int64[0,2] T[3,2]"),
        {"index": distinct},
        ulps=lambda dtype, arch: 4 * ("complex" in dtype),
    ),
    "ScatterValue": Reference(
        scatter, ("T[5,9] 1 int32[4,7] 3 add", "T[9] 0 int64[4] 3 multiply"), {"index": distinct}
    ),
    "ScatterAdd": Reference(
        lambda x, dim, index, src: scatter(x, dim, index, src, 1),
        ("T[9,5] 0 int32[4,5] T[5,8]", "T[37] 0 int64[37] T[37]", "T[] 0 int64[] T[]", "T[3,2] 0 int64[0,2] T[3,2]"),
        {"index": distinct},
        ulps=4,
        edges=False,
    ),
    "IndexCopy": Reference(
        lambda x, dim, index, source: x.index_copy(dim, index.long(), source),
        (
            "T[9,37] 0 int32[5] T[5,37]",
            "T[3,7,5] 1 int64[4] T[3,4,5]",
            "T[3,19] -1 int64[17] T[3,17]",
            "T[] 0 int64[] T[]",
            "T[4] 0 int64[1] T[]",
            "T[2,3] 0 int64[0] T[0,3]",
        ),
        {"index": distinct},
    ),
    "Gather": Reference(
        lambda x, dim, index: x.gather(dim, index.long()),
        (
            "T[3,37] 0 int64[5,37]",
            "T[4,3,5] 1 int32[3,9,4]",
            "T[3,19] 0 int64[5,19]@[1,0]",
            "T[5] -1 int64[33]",
            "T[2,3] 1 int64[0,2]",
        ),
        {"index": (0, 3)},
    ),
    "Embedding": Reference(
        lambda weight, indices: weight[indices],
        ("T[4,37] int32[3,5]", "T[4] int64[19]", "T[4,2,3] int64[]", "T[4,3] int64[0,2]", "T[4,0] int64[2]"),
        {"indices": (0, 4)},
    ),
    "EmbeddingDenseBackward": Reference(
        embedding_dense_backward,
        (
            "T[3,5,37] int32[3,5] 6 2",
            "T[9,1] int64[9] 4 -1 true",
            "T[9,515] uint8[9] 5 0 true",
            "T[5,3] float64[5] 4",
            "T[3] int64[] 4",
            "T[0,3] int64[0] 4",
        ),
        {"indices": (0, 4)},
        ulps=4,
        edges=False,
    ),
    "OneHot": Reference(
        one_hot,
        ("T[37] 5 float16[1] float16[] 0", "T[3,5] 19 2.5 0 1", "T[] 4", "T[0,2] 4"),
        {"self": (0, 4)},
    ),
    "Index": Reference(
        lambda x, indices: torch.ops.aten.index(x, indices),
        (
            "T[3,4,37] [int64[5,2],int32[2]]",
            "T[3,4,5] [none,int64[2,9]]",
            "T[3,4] [int64[33],int64[33]]",
            "T[2,3,4,5,2] [none,int64[3,1],none,int64[7]]",
            "T[3,4,5] [int64[],none,int64[]]",
            "T[3,4,5] [none,bool[4,5]]",
            "T[3,4,5] [bool[3],none,int64[2,1]]",
            "T[0,7] [none,bool[7]]",
            "T[3,4] [int64[0]]",
            "T[3,0] [int64[2]]",
        ),
        {"indices": (-3, 3)},
    ),
    "IndexPutImpl": Reference(
        index_put,
        (
            "T[3,4,37] [int64[5],int32[5]] T[37]",
            "T[3,37] [int64[7]] T[7,37] true",
            "T[3,4,5] [none,int64[2,9]] T[] true",
            "T[3,4] [int64[133],int64[133]] T[133]",
            "T[2,3,4,5,2] [none,int64[3,1],none,int64[7]] T[7,2,4,1] true",
            "T[3,4,5] [none,bool[4,5]] T[3,1]",
            "T[3,4,5] [bool[3,4]] T[5] true",
            "T[3,4] [int64[],int64[]] T[]",
            "T[3,4] [int64[0]] T[4]",
        ),
        {"indices": (-3, 3)},
        ulps=4,
        edges=False,
    ),
    "MaskedSelect": Reference(
        lambda x, mask: x.masked_select(mask.bool()),
        ("T[3,1,37] uint8[5,37]", "T[9001] bool[9001]", "T[] bool[]", "T[0,3] bool[3]"),
    ),
    "Nonzero": Reference(torch.nonzero, ("T[3,5,37]", "T[9001]", "T[7,1]", "T[]", "T[2,0]")),
    "RepeatInterleave": Reference(
        repeated,
        ("T[4,9] int32[36] 72", "T[3,5] int64[] 30", "T[3,5] int64[1]", "T[] int64[1] 2", "T[0,2] int64[0]"),
        {"repeats": counts},
    ),
    "RepeatInterleaveInt": Reference(repeated, ("T[5,7] 3 105", "T[3] 1", "T[3] 0", "T[] 37", "T[0,2] 2")),
    "RepeatInterleaveWithDim": Reference(
        repeated_along,
        ("T[3,4,37] int32[4] 1 8", "T[33,8] int64[8] -1 16", "T[3,5] int64[] 0 6", "T[0,4] int64[4] 1"),
        {"repeats": counts},
    ),
    "RepeatInterleaveIntWithDim": Reference(
        repeated_along, ("T[3,4,37] 3 1 12", "T[5,33] 2 -1", "T[3,2] 1 0", "T[3,2] 0 1", "T[0,2] 2 1")
    ),
    "RepeatInterleaveTensor": Reference(
        lambda repeats, output_size: torch.repeat_interleave(repeats, output_size=output_size),
        ("T[36] 72", "T[1] 2", "T[0]"),
        {"repeats": counts},
    ),
}
