# How CANN 9.1.0 differs from the base facts. Model-extracted from the release tags; not confirmed on a chip.
source: the sources of CANN 9.1.0

ops:
  aclStft: {accepts: {self: {950: none}}}
  AngleV2: {accepts: {x: {newer: -bfloat16}}}
  ForeachAddListV2: {accepts: {x1: {newer: -int8 -int16 -uint8}}}
  ForeachAddScalar: {accepts: {x: {910b: -int8 -int16 -uint8}}}
  ForeachAddScalarV2: {accepts: {x: {910b: -int8 -int16 -uint8}}}
  ForeachExp: {accepts: {x: {910b: -int8 -int16 -uint8}}}
  ForeachExpm1: {accepts: {x: {910b: -int8 -int16 -uint8}}}
  ForeachMulList: {accepts: {x1: {newer: -int8 -int16 -uint8}}}
  ForeachNeg: {accepts: {x: {910b: -int8 -int16 -uint8}}}
  ForeachRoundOffNumber: {accepts: {x: {910b: -int16}}}
  ForeachRoundOffNumberV2: {accepts: {x: {910b: -int16}}}
  ForeachSubList: {accepts: {x1: {910b: -int8 -int16 -uint8}}}
  ForeachSubListV2: {accepts: {x1: {newer: -int8 -int16 -uint8}}}
  InplaceRandom: {accepts: {self_ref: {950: +complex}}}
  Roll: {accepts: {x out: {950: -complex64}}}
  RReluWithNoise: {accepts: {self: {950: -bfloat16}}}
  SoftMarginLossBackward: {accepts: {grad_output: {950: -bfloat16}}}
  SoftplusBackward: {accepts: {grad_output: {950: -bfloat16}}}
  Trace: {accepts: {self: {950: -bfloat16}}}
  UpsampleNearestExact1d: {accepts: {self: {910b: -uint8}}}
  UpsampleNearestExact2d: {accepts: {self: {910b: -uint8}}}

  # No source to compare. They may have shipped closed, so they are not refused.
  FlashAttentionScore: {rules: {has_source: false}}
  FlashAttentionScoreGrad: {rules: {has_source: false}}
  FlashAttentionScoreGradV4: {rules: {has_source: false}}
  FlashAttentionScoreV4: {rules: {has_source: false}}
  GRU: {rules: {has_source: false}}
  GroupedMatmul: {rules: {has_source: false}}
  GroupedMatmulV4: {rules: {has_source: false}}
  GroupedMatmulV5: {rules: {has_source: false}}
  GroupedMatmulWeightNz: {rules: {has_source: false}}
  ScatterReduce: {rules: {has_source: false}}
