# How torch_npu 7.2.0 differs from 7.3.0. Model-extracted from the release's tag, for torch 2.7.1.
aten:
  ops:
    SplitWithSize: split_with_sizes_copy
