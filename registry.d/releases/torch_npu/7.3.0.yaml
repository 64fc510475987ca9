# How torch_npu 7.3.0 differs from 26.0.0. Model-extracted from the release's tag, for torch 2.7.1.
aten:
  rules:
    has_compatibility_switch: false
    private_formats: {910b: true}
  dtypes:
    hccl_premul_sum_dtypes: none
  lists:
    kept_whole: +cdist dropout dropout_ to.device to.dtype to.other
    aclop: +__ilshift__.Scalar __ilshift__.Tensor __irshift__.Scalar __irshift__.Tensor __lshift__.Scalar
      __lshift__.Tensor __rshift__.Scalar __rshift__.Tensor _cdist_backward _cdist_forward _linalg_svd _linalg_svd.U
      cdist logspace logspace.out lstm.data lstm.input
    on_host: +linalg_cholesky linalg_cholesky.out  # through linalg_cholesky_ex, which has no kernel
  ops:
    Cast: to.dtype
    DropoutDoMask: dropout dropout_
    Gelu: gelu
    InplaceCopy: to.device to.other
    # These have no form for a host scalar.
    FmodTensor: fmod.Tensor fmod.Tensor_out
    InplaceFmodTensor: fmod_.Tensor
    InplacePowTensorTensor: pow_.Tensor
    PowTensorTensor: pow.Tensor_Tensor pow.Tensor_Tensor_out
    none: _addmm_activation.out _chunk_cat _chunk_cat.out _masked_scale _thnn_fused_lstm_cell
      _thnn_fused_lstm_cell_backward_impl gelu.out linalg_cholesky linalg_cholesky.out
