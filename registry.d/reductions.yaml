# Reductions.
ops:
  ReduceSum:
    args: 'self: Tensor, dims: int[] = [], keep_dims: bool = False, dtype: dtype? = None'
    family: reductions.reduce_sum
    accepts: {self dtype out: standard}
    undocumented_on: 310b
