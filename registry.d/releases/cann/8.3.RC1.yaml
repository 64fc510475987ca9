# How CANN 8.3.RC1 differs from 8.5.0. It has no public source, so this is only what a profile shows.
source: a profile of CANN 8.3.RC1 on 910B

ops:
  EmbeddingDenseBackward: {rules: {v2_zeros_like: {910b: false}}}
