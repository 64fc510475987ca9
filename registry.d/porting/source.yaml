# What `scan` looks for in source. docs/scan.md explains the keys.

# The names under torch.cuda that torch.npu has too.
shared_names: >-
  BFloat16Tensor BoolTensor ByteTensor CharTensor DoubleTensor FloatTensor HalfTensor IntTensor LongTensor ShortTensor
  Event MemPool Stream StreamContext amp amp.GradScaler amp.autocast amp.custom_bwd amp.custom_fwd
  caching_allocator_alloc caching_allocator_delete can_device_access_peer change_current_allocator current_blas_handle
  current_device current_stream default_generators default_stream device device_count device_of empty_cache
  get_allocator_backend get_device_name get_device_properties get_per_process_memory_fraction get_rng_state
  get_rng_state_all get_sync_debug_mode host_memory_stats host_memory_stats_as_nested_dict init initial_seed ipc_collect
  is_available is_bf16_supported is_current_stream_capturing is_initialized manual_seed manual_seed_all
  max_memory_allocated max_memory_cached max_memory_reserved mem_get_info memory memory_allocated memory_cached
  memory_reserved memory_snapshot memory_stats memory_stats_as_nested_dict memory_summary random
  reset_accumulated_host_memory_stats reset_accumulated_memory_stats reset_max_memory_allocated reset_max_memory_cached
  reset_peak_host_memory_stats reset_peak_memory_stats seed seed_all set_device set_per_process_memory_fraction
  set_rng_state set_rng_state_all set_stream set_sync_debug_mode stream streams synchronize use_mem_pool utilization
# Its modules whose names also stand in torch.cuda itself.
flat_modules: memory random streams

# What must be ported by hand, with all that is under it.
by_hand:
  torch.cuda.get_device_capability: the NPU's gives None; ask for the feature, as with torch.npu.is_bf16_supported()
  torch.cuda.CUDAGraph: use torch.npu.NPUGraph, and check what the graph captures
  torch.cuda.graph: use torch.npu.graph with an NPUGraph
  torch.cuda.graph_pool_handle: use torch.npu.graph_pool_handle with an NPUGraph
  torch.cuda.make_graphed_callables: use torch.npu.make_graphed_callables, and check what the graph captures
  torch.cuda.nvtx: remove it, or mark ranges with torch.profiler.record_function
  torch.cuda.profiler: remove it, or use torch_npu.profiler
  torch.cuda.OutOfMemoryError: catch torch.OutOfMemoryError, or RuntimeError
  torch.backends.cuda: remove it; it has no say on the NPU
  torch.backends.cuda.matmul.allow_tf32: remove it, or set torch.npu.matmul.allow_hf32
  torch.backends.cudnn.is_available: it is false on an Ascend machine; test torch.npu.is_available()
  torch.version.cuda: it is None on an Ascend machine; test torch.npu.is_available()
  torch.profiler.ProfilerActivity.CUDA: use torch_npu.profiler, with its ProfilerActivity.NPU
  torch.distributed.ProcessGroupNCCL: drop NCCL's options, and use the back end "hccl"
  torch.utils.cpp_extension.CUDAExtension: use PyTorch's own ops, or write the kernel for Ascend
  torch.get_autocast_gpu_dtype: use torch.get_autocast_dtype("npu")
  torch.set_autocast_gpu_dtype: use torch.set_autocast_dtype("npu", dtype)

# What means CUDA unless it is given a device: the keyword for that, and how many arguments it has without one.
cuda_by_default:
  torch.GradScaler: {keyword: device}
  torch.amp.GradScaler: {keyword: device}
  torch.amp.grad_scaler.GradScaler: {keyword: device}
  torch.distributed.fsdp.sharded_grad_scaler.ShardedGradScaler: {keyword: device}
  torch.is_autocast_enabled: {keyword: device_type}
  torch.set_autocast_enabled: {keyword: device_type, other_arguments: 1}

variables:
  CUDA_VISIBLE_DEVICES: ASCEND_RT_VISIBLE_DEVICES
  CUDA_LAUNCH_BLOCKING: ASCEND_LAUNCH_BLOCKING
  PYTORCH_CUDA_ALLOC_CONF: PYTORCH_NPU_ALLOC_CONF

# Packages that are made for CUDA, and what to use instead. The advice is model-labelled.
packages:
  apex: torch.amp, and the optimisers and norms of PyTorch
  bitsandbytes: torch.optim, and weights in 16 bits or torch_npu's quantised products
  causal_conv1d: torch.nn.functional.conv1d
  cudf: pandas
  cuml: scikit-learn
  cupy: NumPy, or tensors on the NPU
  flash_attn: scaled_dot_product_attention, or torch_npu.npu_fusion_attention
  flash_attn_interface: scaled_dot_product_attention, or torch_npu.npu_fusion_attention
  flashinfer: torch_npu.npu_fused_infer_attention_score
  mamba_ssm: the model's path in plain PyTorch
  numba.cuda: PyTorch's own ops
  nvidia.dali: torch.utils.data
  pycuda: PyTorch's own ops
  pynvml: torch.npu.mem_get_info, or npu-smi
  tensorrt: PyTorch on the NPU
  transformer_engine: torch.nn, with torch.amp
  triton: PyTorch's own ops, or the triton-ascend build
  xformers: scaled_dot_product_attention, or torch_npu.npu_fusion_attention
# A check names any of them whose absence ends the script, and these even if the script goes on without them.
missed_if_absent: apex bitsandbytes cuda cupy flash_attn flashinfer pycuda triton xformers

# Functions that reach one aten overload whatever their arguments. aten.yaml says what becomes of that.
calls:
  torch.angle: angle
  torch.binomial: binomial
  torch.cholesky_inverse: cholesky_inverse
  torch.copysign: copysign.out
  torch.digamma: digamma.out
  torch.fmax: fmax.out
  torch.fmin: fmin.out
  torch.frexp: frexp.Tensor_out
  torch.geqrf: geqrf
  torch.heaviside: heaviside.out
  torch.hypot: hypot.out
  torch.i0: i0.out
  torch.igamma: igamma.out
  torch.igammac: igammac.out
  torch.isneginf: isneginf.out
  torch.isposinf: isposinf.out
  torch.lcm: lcm.out
  torch.lgamma: lgamma.out
  torch.logcumsumexp: _logcumsumexp
  torch.logit: logit
  torch.matrix_exp: linalg_matrix_exp
  torch.mode: mode
  torch.nan_to_num: nan_to_num
  torch.nansum: nansum
  torch.nextafter: nextafter.out
  torch.poisson: poisson
  torch.polygamma: polygamma.out
  torch.det: _linalg_det.result
  torch.linalg.cholesky: linalg_cholesky
  torch.linalg.cholesky_ex: linalg_cholesky_ex.L
  torch.linalg.det: _linalg_det.result
  torch.linalg.eig: linalg_eig
  torch.linalg.eigh: _linalg_eigh.eigenvalues
  torch.linalg.eigvals: _linalg_eigvals
  torch.linalg.eigvalsh: _linalg_eigh.eigenvalues
  torch.linalg.householder_product: linalg_householder_product
  torch.linalg.inv_ex: linalg_inv_ex.inverse
  torch.linalg.ldl_factor: linalg_ldl_factor_ex.out
  torch.linalg.lstsq: linalg_lstsq.out
  torch.linalg.lu: linalg_lu.out
  torch.linalg.lu_factor: linalg_lu_factor_ex.out
  torch.linalg.matrix_exp: linalg_matrix_exp
  torch.linalg.solve: _linalg_solve_ex.result
  torch.nn.functional.avg_pool3d: avg_pool3d
  torch.nn.functional.huber_loss: huber_loss
  torch.nn.functional.multi_margin_loss: multi_margin_loss
  torch.special.bessel_j0: special_bessel_j0.out
  torch.special.bessel_j1: special_bessel_j1.out
  torch.special.digamma: digamma.out
  torch.special.entr: special_entr.out
  torch.special.erfcx: special_erfcx.out
  torch.special.gammainc: igamma.out
  torch.special.gammaincc: igammac.out
  torch.special.gammaln: lgamma.out
  torch.special.i0: i0.out
  torch.special.i0e: special_i0e.out
  torch.special.i1: special_i1.out
  torch.special.i1e: special_i1e.out
  torch.special.log_ndtr: special_log_ndtr.out
  torch.special.logit: logit
  torch.special.ndtri: special_ndtri.out
  torch.special.polygamma: polygamma.out
  torch.special.xlog1py: special_xlog1py.out
  torch.special.zeta: special_zeta.out

# Likewise for methods, but only those whose name no common library shares with a tensor.
methods:
  cauchy_: cauchy_
  digamma_: digamma.out
  geometric_: geometric_
  lgamma_: lgamma.out
  log_normal_: log_normal_
  logcumsumexp: _logcumsumexp
  nan_to_num_: nan_to_num_
