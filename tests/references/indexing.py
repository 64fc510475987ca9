import numpy as np

from references import Reference


def distinct(shape, dtype):
    """Indices that differ along the last dimension."""
    return np.argsort(np.random.default_rng(0).random(shape), axis=-1).astype(dtype)


def scatter(x, dim, index, src, reduce):
    modes = {1: {"reduce": "add"}, 2: {"reduce": "multiply"}}
    return x.scatter(dim, index.long(), src, **modes.get(reduce, {}))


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
}
