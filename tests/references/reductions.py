from references import Reference

REFERENCES = {
    "ReduceSum": Reference(
        lambda x, dims, keep, dtype: x.sum(list(dims), keep, dtype=dtype),
        ("T[3,67,5] [1]", "T[3,4,5] [0,-1] true", "T[0,3] [0]"),
        ulps=32,
        edges=False,
    ),
}
