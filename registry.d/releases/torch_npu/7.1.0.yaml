# How torch_npu 7.1.0 differs from 7.2.0. Model-extracted from the release's tag, for torch 2.6.0.
# It also registers batch_norm, log_softmax, nll_loss and the like, which call what PyTorch's decompositions call.
aten:
  lists:
    kept_whole: +__xor__.Scalar __xor__.Tensor _dim_arange adaptive_avg_pool1d affine_grid_generator_backward
      slow_conv3d slow_conv3d.out
    aclop: +__xor__.Scalar __xor__.Tensor _dim_arange _embedding_bag_forward_only _nnpack_spatial_convolution
      adaptive_avg_pool1d affine_grid_generator_backward slow_conv3d slow_conv3d.out triangular_solve.X
  ops:
    IndexFillTensor: index_fill.int_Scalar index_fill.int_Tensor
    InplaceIndexFillTensor: index_fill_.int_Scalar index_fill_.int_Tensor
    LogSoftmax: _log_softmax.out
    none: split_with_sizes_copy split_with_sizes_copy.out unfold_backward
