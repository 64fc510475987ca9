# How CANN 8.5.0 differs from 9.0.0. Model-extracted from the release tags; not confirmed on a chip.
# It does not know ascend950, so nothing here is about that chip.
source: the sources of CANN 8.5.0

kernels:
  Ceil: {aicore: {older: +bfloat16}}
  FloorDiv: {aicore: {910b: -int64}}
  Index: {aicore: {310p 310b: +bfloat16}}

ops:
  Addmv: {accepts: {self: {910b: -bfloat16}}}
  BatchNormBackward:
    accepts:
      grad_out input weight running_mean running_var save_mean save_invstd grad_input grad_weight grad_bias:
        older: +bfloat16
  Cat: {rules: {aligned_groups: {910b: 32}}}  # no more than ConcatD takes, as there is no ConcatDV2
  IndexAdd: {lists: {scatter_add: {910b: none}, sorted: {910b: bfloat16}}}
  InplacePut: {aicpu: {910b: +int16 +int32}}  # its kernel, ScatterNdUpdate, lacks them
  LeScalar: {accepts: {self other: {310p 310b: +uint64 +bfloat16}}}
  LinalgVectorNorm:
    accepts:
      self dtype out:
        910b: -bool -ints -wide_uints -float64 -float8
        older: -bool -ints -wide_uints -bfloat16 -float64 -float8
    rules: {never_casts: {910b: true}}
  Linspace: {accepts: {out: {910b: -int64}}}
  Nonzero: {accepts: {self: {310p 310b: +wide_uints +bfloat16}}}
  Norm:
    accepts:
      self:
        910b: -bool -ints -wide_uints -float64 -complex32 -complex -float8
        older: -bool -ints -wide_uints -bfloat16 -float64 -complex32 -complex -float8
      out: -bool -ints -wide_uints -float64 -complex32 -complex -float8
  RepeatInterleave: {accepts: {self out: {310p 310b: +wide_uints +bfloat16}}}
  RepeatInterleaveInt: {accepts: {self out: {310p 310b: +wide_uints +bfloat16}}}
  RepeatInterleaveIntWithDim: {accepts: {self out: {310p 310b: +wide_uints +bfloat16}}}
  RepeatInterleaveWithDim: {accepts: {self out: {310p 310b: +wide_uints +bfloat16}}}
  UpsampleLinear1d: {rules: {unguarded_shrink: 0, crashing_shrink: 0}}  # only 9.0 lacks the guard

  # Added in a later release.
  ChunkCat: {missing_on: all}
  LogSpace: {missing_on: all}

  # No source to compare. They may have shipped closed, so they are not refused.
  Cdist: {rules: {has_source: false}}
  CdistBackward: {rules: {has_source: false}}
  FastLayerNorm: {rules: {has_source: false}}
  LSTM: {rules: {has_source: false}}
  LeftShift: {rules: {has_source: false}}
  LeftShifts: {rules: {has_source: false}}
  ThnnFusedLstmCell: {rules: {has_source: false}}
  ThnnFusedLstmCellBackward: {rules: {has_source: false}}
