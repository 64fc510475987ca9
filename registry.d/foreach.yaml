# Ops on lists of tensors. They have launches, and no kernel of ours. aten.yaml says how torch_npu splits long lists.
ops:
  # One list
  ForeachAbs: &unary
    args: 'x: Tensor[] -> out[]'
    launches: foreach.elementwise
    accepts: {x: {newer: floats}}
    aicpu: none
  ForeachAcos: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachAsin: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachAtan: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachCos: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachCosh: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachErf: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachErfc: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachExp: {<<: *unary, accepts: {x: {newer: floats, 910b: +int8 int16 uint8}}}
  ForeachExpm1: {<<: *unary, accepts: {x: {newer: floats, 910b: +int8 int16 uint8}}}
  ForeachLog: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachLog10: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachLog1p: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachLog2: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachNeg: {<<: *unary, accepts: {x: {newer: int32 floats, 910b: +int8 int16 uint8}}}
  ForeachReciprocal: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachSigmoid: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachSign: {<<: *unary, accepts: {x: {newer: int8 int32 int64 floats}}}
  ForeachSin: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachSinh: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachSqrt: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachTan: {<<: *unary, accepts: {x: {newer: floats}}}
  ForeachTanh: {<<: *unary, accepts: {x: {newer: floats}}}

  # A list and a scalar
  ForeachAddScalar: &with_scalar
    args: 'x: Tensor[], scalar: Scalar -> out[]'
    launches: foreach.elementwise
    accepts: {x: {newer: int32 floats, 910b: +int8 int16 uint8}}
    aicpu: none
  ForeachAddScalarV2:
    <<: *with_scalar
    accepts: {x: {newer: int32 floats, 910b: +int8 int16 uint8}}
    kernel: ForeachAddScalar
  ForeachDivScalar: {<<: *with_scalar, accepts: {x: {newer: floats}}}
  ForeachDivScalarV2: {<<: *with_scalar, accepts: {x: {newer: floats}}, kernel: ForeachDivScalar}
  ForeachMaximumScalar: {<<: *with_scalar, accepts: {x: {newer: int32 floats}}}
  ForeachMaximumScalarV2: {<<: *with_scalar, accepts: {x: {newer: int32 floats}}, kernel: ForeachMaximumScalar}
  ForeachMinimumScalar: {<<: *with_scalar, accepts: {x: {newer: int32 floats}}}
  ForeachMinimumScalarV2: {<<: *with_scalar, accepts: {x: {newer: int32 floats}}, kernel: ForeachMinimumScalar}
  ForeachMulScalar: {<<: *with_scalar, accepts: {x: {newer: int32 floats}}}
  ForeachMulScalarV2: {<<: *with_scalar, accepts: {x: {newer: int32 floats}}, kernel: ForeachMulScalar}
  ForeachPowScalar: {<<: *with_scalar, accepts: {x: {newer: int32 floats}}}
  ForeachPowScalarV2: {<<: *with_scalar, accepts: {x: {newer: int32 floats}}, kernel: ForeachPowScalar}
  ForeachSubScalar: {<<: *with_scalar, accepts: {x: {newer: int32 floats}}}
  ForeachSubScalarV2: {<<: *with_scalar, accepts: {x: {newer: int32 floats}}, kernel: ForeachSubScalar}

  # A list, and a scalar for each of its tensors
  ForeachAddScalarList: &with_scalars
    args: 'x: Tensor[], scalars: number[] -> out[]'
    launches: foreach.elementwise
    accepts: {x: {newer: int32 floats}}
    aicpu: none
  ForeachDivScalarList: {<<: *with_scalars, accepts: {x: {newer: floats}}}
  ForeachMaximumScalarList: {<<: *with_scalars, accepts: {x: {newer: int32 floats}}}
  ForeachMinimumScalarList: {<<: *with_scalars, accepts: {x: {newer: int32 floats}}}
  ForeachMulScalarList: {<<: *with_scalars, accepts: {x: {newer: int32 floats}}}
  ForeachPowScalarList: {<<: *with_scalars, accepts: {x: {newer: int32 floats}}}
  ForeachSubScalarList: {<<: *with_scalars, accepts: {x: {newer: int32 floats}}}

  # Rounding
  ForeachRoundOffNumber: &rounding
    args: 'x: Tensor[], round_mode: Scalar = 1 -> out[]'
    launches: foreach.elementwise
    accepts: {x: {newer: floats, 910b: +int16}}
    aicpu: none
  ForeachRoundOffNumberV2:
    <<: *rounding
    accepts: {x: {newer: int32 floats, 910b: +int16}}
    kernel: ForeachRoundOffNumber

  # Two lists
  ForeachDivList: &binary
    args: 'x1: Tensor[], x2: Tensor[] -> out[]'
    launches: foreach.elementwise
    accepts: {x1: {newer: floats}}
    aicpu: none
  ForeachMaximumList: {<<: *binary, accepts: {x1: {newer: int32 floats}}}
  ForeachMinimumList: {<<: *binary, accepts: {x1: {newer: int32 floats}}}
  ForeachMulList: {<<: *binary, accepts: {x1: {newer: int8 int16 int32 uint8 floats}}}
  ForeachPowList: {<<: *binary, accepts: {x1: {newer: int32 floats}}}

  # Two lists, of which the second is scaled
  ForeachAddList: &with_alpha
    args: 'x1: Tensor[], x2: Tensor[], alpha: Scalar = 1 -> out[]'
    launches: foreach.elementwise
    accepts: {x1: {newer: int32 floats}}
    aicpu: none
  ForeachAddListV2: {<<: *with_alpha, accepts: {x1: {newer: int8 int16 int32 uint8 floats}}, kernel: ForeachAddList}
  ForeachSubList: {<<: *with_alpha, accepts: {x1: {newer: int32 floats, 910b: +int8 int16 uint8}}}
  ForeachSubListV2: {<<: *with_alpha, accepts: {x1: {newer: int8 int16 int32 uint8 floats}}, kernel: ForeachSubList}

  # Three lists and a scalar
  ForeachAddcdivScalar: &ternary
    args: 'x1: Tensor[], x2: Tensor[], x3: Tensor[], scalar: Scalar = 1 -> out[]'
    launches: foreach.elementwise
    accepts: {x1: {newer: floats}}
    aicpu: none
  ForeachAddcdivScalarV2: {<<: *ternary, accepts: {x1: {newer: floats}}, kernel: ForeachAddcdivScalar}
  ForeachAddcmulScalar: {<<: *ternary, accepts: {x1: {newer: int32 floats}}}
  ForeachAddcmulScalarV2: {<<: *ternary, accepts: {x1: {newer: int32 floats}}, kernel: ForeachAddcmulScalar}

  # Three lists, and a scalar for each position
  ForeachAddcdivScalarList: &ternary_scalars
    args: 'x1: Tensor[], x2: Tensor[], x3: Tensor[], scalars: number[] -> out[]'
    launches: foreach.elementwise
    accepts: {x1: {newer: floats}}
    aicpu: none
  ForeachAddcmulScalarList: {<<: *ternary_scalars, accepts: {x1: {newer: int32 floats}}}

  # The rest
  ForeachLerpList:
    args: 'x1: Tensor[], x2: Tensor[], weight: Tensor[] -> out[]'
    launches: foreach.elementwise
    accepts: {x1: {newer: floats}}
    aicpu: none
  ForeachLerpScalar:
    args: 'x1: Tensor[], x2: Tensor[], weight: Scalar -> out[]'
    launches: foreach.elementwise
    accepts: {x1: {newer: floats}}
    aicpu: none
  ForeachPowScalarAndTensor:
    args: 'scalar: Scalar, x: Tensor[] -> out[]'
    launches: foreach.elementwise
    accepts: {x: {newer: int32 floats}}
    aicpu: none
  ForeachZeroInplace:
    args: 'x: Tensor[] -> x[]'
    launches: foreach.elementwise
    accepts: {x: {newer: int16 int32 floats}}
    aicpu: none
  ForeachCopy:
    args: 'x: Tensor[] -> out[]'
    launches: foreach.copy
    accepts: {x: {newer: bool reals uint16 uint32}}
    aicpu: none
  ForeachNorm:
    args: 'x: Tensor[], scalar: Scalar = 2 -> out[]'
    launches: foreach.norm
    accepts: {x: {newer: floats}}
    aicpu: none
