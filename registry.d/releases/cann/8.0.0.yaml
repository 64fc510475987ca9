# How CANN 8.0.0 differs from 8.1.RC1. It has no public source, so this is only what a profile shows.
# That profile does not name its CANN; this one was the newest when it was recorded.
source: a profile of January 2025 on 910B

ops:
  MaxPool2dWithMask: {rules: {pool_kernel: {910b: MaxPoolWithArgmaxV1}}}
  MaxPool2dWithMaskBackward: {rules: {only_for_unit_window: {910b: false}}}
  Topk: {rules: {small_k: {910b: 0}}}
