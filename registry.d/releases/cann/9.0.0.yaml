# How CANN 9.0.0 differs from 9.1.0. Model-extracted from the release tags; not confirmed on a chip.
source: the sources of CANN 9.0.0

kernels:
  BitwiseOr: {aicore: {950: -int8 -uint8 -uint32 -uint64}}
  BitwiseXor: {aicore: {950: -int8 -uint8 -uint32 -uint64}}
  Fill: {aicore: {newer: -wide_uints}}
  Index: {aicore: {950: -complex64}}
  LogicalOr: {aicore: {950: -ints -float16 -bfloat16 -float32}}
  RealDiv: {aicore: {910b: -int32}}
  ReduceSum: {aicore: {950: -bool}}

ops:
  AdaptiveMaxPool2dBackward: {accepts: {grad_output: {950: -float16 -bfloat16 -float32}}}
  AdaptiveMaxPool3dBackward: {accepts: {grad_output: {950: -float16 -bfloat16 -float32}}}
  BitwiseOrScalar: {accepts: {self: {950: -uint32 -uint64}}}
  BitwiseXorScalar: {accepts: {self: {950: -wide_uints}}}
  BitwiseXorTensor: {accepts: {self other: {950: -wide_uints}}}
  Div: {lists: {uncast: {910b: -int32}}}  # int32 is cast to float32 first, and so stays on AiCore
  DivMod: {lists: {none_uncast trunc_uncast: {910b: -int32}}}
  DivMods: {lists: {none_uncast trunc_uncast: {910b: -int32}}}
  Divs: {lists: {uncast: {910b: -int32}}}
  EmbeddingRenorm: {accepts: {self_ref: {950: -bfloat16}}}
  GridSampler2D: {accepts: {input: {910 310b 910b: -bfloat16}}}
  Index: {accepts: {self: {950: -complex64}}, rules: {index_check: false}}
  IndexFill: {accepts: {self: {950: -bool -ints -float16 -bfloat16 -float32 -float64}}}
  IndexFillTensor: {accepts: {self: {950: -int8 -int16 -uint8 -float64}}}
  IndexPutImpl: {accepts: {indices: any}, rules: {index_check: false}}
  InplaceFillScalar: {accepts: {self_ref: {newer: -wide_uints}}}
  LinalgCholesky: {accepts: {self: {newer: -float16}}}
  LogicalOr: {accepts: {out: {950: -wide_uints}}}
  NormalFloatFloat: {accepts: {out: -bfloat16}}
  NormalFloatTensor: {accepts: {std: -bfloat16}}
  NormalTensorFloat: {accepts: {mean: -bfloat16}}
  NormalTensorTensor: {accepts: {mean: -bfloat16}}
  ReduceNansum: {accepts: {self: {950: -float16 -bfloat16 -float32}}}
  Roll: {accepts: {x out: {newer: -int16}}}
  Softplus: {accepts: {self: {950: -bfloat16}}}
  Topk: {lists: {radix: none}}
  UniqueDim: {accepts: {self: {950: -bfloat16}}}
  UpsampleLinear1d: {rules: {unguarded_shrink: 50, crashing_shrink: {910b: 480}}}

  # Added in a later release.
  Bucketize: {missing_on: all}
  FusedSgd: {missing_on: all}

  # No source to compare. They may have shipped closed, so they are not refused.
  AmpUpdateScale: {rules: {has_source: false}}
  InplaceRandomWithoutFromTo: {rules: {has_source: false}}
  InplaceRandomWithoutFromToTensor: {rules: {has_source: false}}

aten:
  rules:
    masked_scatter_masks: {910b: whole}
    request_padding: {950: 32}
