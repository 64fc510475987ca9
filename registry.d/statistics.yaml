# Reductions and order statistics, with launches and no kernel of ours.
# `accepts` and `aicpu` are as in long_tail.yaml.
ops:
  Std: {args: 'self: Tensor, dim: int[]? = None, correction: Scalar? = None, keepdim: bool = False',
    launches: statistics.values, accepts: {self: floats}, kernel: ReduceStdWithMean, aicpu: none}
  StdMeanCorrection: {args: 'self: Tensor, dim: int[]? = None, correction: Scalar? = None, keepdim: bool = False
    -> std, mean', launches: statistics.values, accepts: {self: floats}, kernel: ReduceStdWithMean, aicpu: none}
  VarMean: {args: 'self: Tensor, dim: int[]? = None, correction: Scalar? = None, keepdim: bool = False -> var, mean',
    launches: statistics.values, accepts: {self: {all: float16 float32, 950: +bfloat16}}, kernel: ReduceStdV2Update,
    aicpu: none}
  Aminmax: {args: 'self: Tensor, dim: int? = None, keepdim: bool = False -> min, max', launches: statistics.values,
    accepts: {self: bool reals}, aicpu: {all: int16 float64, older: +int8 int64}, kernel: unknown}
  AminmaxAll: {args: 'self: Tensor -> min, max', launches: statistics.values, accepts: {self: bool reals},
    aicpu: {all: int16 float64, older: +int8 int64}, kernel: unknown}
  AminmaxDim: {args: 'self: Tensor, dim: int, keepdim: bool = False -> min, max', launches: statistics.values,
    accepts: {self: bool reals}, aicpu: {all: int16 float64, older: +int8 int64}, kernel: unknown}
  Median: {launches: statistics.values, accepts: {self: ints floats}, kernel: Sort,
    aicpu: {older 910b: ints, 910: +float32, 310b: +floats}}
  NanMedian: {launches: statistics.values, accepts: {self: ints floats}, kernel: Sort,
    aicpu: {older 910b: ints, 910: +float32, 310b: +floats}}
  MedianDim: {args: &along 'self: Tensor, dim: int, keepdim: bool = False -> values, indices',
    launches: statistics.value_and_index, accepts: {self: ints floats}, kernel: Sort,
    aicpu: {older 910b: ints, 910: +float32, 310b: +floats}}
  NanMedianDim: {args: *along, launches: statistics.value_and_index, accepts: {self: ints floats}, kernel: Sort,
    aicpu: {older 910b: ints, 910: +float32, 310b: +floats}}
  Kthvalue: {args: 'self: Tensor, k: int, dim: int = -1, keepdim: bool = False -> values, indices',
    launches: statistics.value_and_index, accepts: {self: {all: ints floats, 950: +wide_uints}}, kernel: Sort,
    aicpu: {older 910b: ints, 910: +float32, 310b: +floats}}
  LogSumExp: {args: 'self: Tensor, dim: int[], keepdim: bool = False', launches: statistics.log_sum_exp,
    accepts: {self: bool ints floats}, kernel: ReduceLogSumExp, aicpu: none}
  ProdDim: {args: 'self: Tensor, dim: int, keepdim: bool = False, dtype: dtype? = None',
    launches: statistics.accumulate, accepts: {self: standard}, kernel: ReduceProd, aicpu: float64 complex}
  ReduceNansum: {args: 'self: Tensor, dim: int[]? = None, keepdim: bool = False, dtype: dtype? = None',
    launches: statistics.accumulate, accepts: {self: {newer: floats, 910b: +bool ints}}, aicpu: none}
  Cumprod: {args: 'input: Tensor, dim: int, dtype: dtype? = None', launches: statistics.scan,
    accepts: {input: reals wide_uints bfloat16}, aicpu: reals wide_uints bfloat16}
  Dot: {args: 'self: Tensor, tensor: Tensor', launches: statistics.vector_product,
    accepts: {self: int8 int32 uint8 floats}, aicpu: none}
  Mv: {args: 'self: Tensor, vec: Tensor', launches: statistics.vector_product, accepts: {self: floats}, aicpu: none,
    kernel: unknown}
