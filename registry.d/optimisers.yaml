# Fused optimisers and loss scaling. They have launches, and no kernel of ours.
ops:
  ApplyAdamWV2:
    args: 'var_ref: Tensor, m_ref: Tensor, v_ref: Tensor, max_grad_norm_ref: Tensor? = None, grad: Tensor,
      step: Tensor, lr: Scalar = 0.001, beta1: Scalar = 0.9, beta2: Scalar = 0.999, weight_decay: Scalar = 0.01,
      eps: Scalar = 1e-8, amsgrad: bool = False, maximize: bool = False -> var_ref'
    launches: optimisers.adamw
    examples: ['T[2,3] T[2,3] T[2,3] none T[2,3] int64[1]']
    accepts: {var_ref: floats}
    aicpu: none
  FusedSgd:
    args: 'params_ref: Tensor[], grads_ref: Tensor[], momentum_buffers_ref: Tensor[]? = None,
      grad_scale: Tensor? = None, weight_decay: Scalar = 0, momentum: Scalar = 0, lr: Scalar = 0.001,
      dampening: Scalar = 0, nesterov: bool = False, maximize: bool = False, is_first_step: bool = False
      -> params_ref[]'
    launches: optimisers.sgd
    accepts: {params_ref: floats}
    aicpu: none
  ForeachNonFiniteCheckAndUnscale:
    args: 'scaled_grads: Tensor[], found_inf: Tensor, inv_scale: Tensor -> scaled_grads[]'
    launches: optimisers.unscale
    examples: ['[T[2,3]] float32[1] float32[1]']
    accepts: {scaled_grads: {310p newer: floats}}
    aicpu: none
  AmpUpdateScale:
    args: 'current_scale: Tensor, growth_tracker: Tensor, found_inf: Tensor, growth_factor: Scalar,
      backoff_factor: Scalar, growth_interval: int -> updated_scale, updated_growth_tracker'
    launches: optimisers.update_scale
    examples: ['T[1] int32[1] T[1] 2.0 0.5 2000']
    accepts: {current_scale: {newer: floats}}
    aicpu: none
