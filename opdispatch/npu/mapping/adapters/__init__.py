"""The aten ops round which torch_npu does more than pass their arguments on.

An adapter yields the steps of one aten call. Write it in the module of its subject, and enter it in the table.
"""

from collections.abc import Callable

from opdispatch.npu.mapping.adapters import (
    attention,
    creation,
    elementwise,
    foreach,
    indexing,
    layers,
    optimisers,
    products,
    reductions,
    result_forms,
)
from opdispatch.npu.mapping.calls import Arguments, AtenOp, Steps
from opdispatch.npu.mapping.detours import detour_of
from opdispatch.npu.mapping.standard import standard
from opdispatch.npu.mapping.steps import refuse_host_generator
from opdispatch.registry.target import Target
from opdispatch.reports.session import Note

Adapter = Callable[[AtenOp, Arguments, Target], Steps]

# By overload, or by op for all its overloads.
ADAPTERS: dict[str, Adapter] = {
    # attention
    "scaled_dot_product_attention": attention.scaled_dot_product,
    "scaled_dot_product_attention_backward": attention.scaled_dot_product_backward,
    # creation
    "copy_": creation.copy,
    "one_hot": creation.one_hot,
    "ones": creation.ones,
    "ones_like": creation.ones,
    "to.dtype": creation.cast,
    # elementwise
    "ceil": elementwise.rounding,
    "ceil_": elementwise.rounding,
    "gelu": elementwise.gelu,
    "gelu_backward": elementwise.gelu,
    "round": elementwise.rounding,
    "round_": elementwise.rounding,
    "trunc": elementwise.rounding,
    "trunc_": elementwise.rounding,
    # indexing
    "_index_put_impl_": indexing.index_put,
    "index.Tensor": indexing.index,
    "masked_scatter_": indexing.masked_scatter,
    "repeat_interleave.self_int": indexing.repeat_interleave,
    "repeat_interleave.self_Tensor": indexing.repeat_interleave,
    "scatter_reduce": indexing.scatter_reduce,
    "scatter_reduce_": indexing.scatter_reduce,
    # layers
    "_log_softmax": result_forms.softmax,
    "_log_softmax_backward_data": result_forms.softmax_backward,
    "_softmax": result_forms.softmax,
    "_softmax_backward_data": result_forms.softmax_backward,
    "binary_cross_entropy_with_logits_backward": result_forms.logits_loss_backward,
    "native_batch_norm": result_forms.batch_norm,
    "bernoulli_.float": layers.dropout_noise,
    "dropout": layers.dropout,
    "dropout_": layers.dropout,
    "max_pool2d_with_indices": layers.max_pool,
    "native_dropout": layers.dropout,
    "native_dropout_backward": layers.dropout_backward,
    "nll_loss2d_backward": layers.nll_loss,
    "nll_loss2d_forward": layers.nll_loss,
    "nll_loss_backward": layers.nll_loss,
    "nll_loss_forward": layers.nll_loss,
    # optimisers
    "_amp_foreach_non_finite_check_and_unscale_": optimisers.unscale,
    "_amp_update_scale_": optimisers.update_scale,
    "_fused_adamw_": optimisers.adamw,
    "_fused_sgd_": optimisers.sgd,
    # products
    "addmm": products.matrix_product,
    "bmm": products.matrix_product,
    "convolution": products.convolution,
    "convolution_backward": products.convolution,
    "matmul": products.matrix_product,
    "mm": products.matrix_product,
    # reductions
    "count_nonzero": reductions.count_nonzero,
    "isin.Tensor_Tensor": reductions.isin,
    "isin.Tensor_Tensor_out": reductions.isin,
    "std": reductions.variance,
    "var": reductions.variance,
    "var_mean": reductions.variance,
}


def _adapter_of(aten: AtenOp) -> Adapter | None:
    if aten.namespace != "aten":  # a library's op may share its name with one of these
        return None
    if aten.base.startswith("_foreach_"):
        return foreach.in_parts
    return ADAPTERS.get(aten.overload) or ADAPTERS.get(aten.base)


def steps_of(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    if aten.adapter:
        yield from aten.adapter(aten, arguments, target)
        return
    route = aten.route(target)
    adapter = _adapter_of(aten)
    detour = detour_of(aten, arguments, target)
    if detour is not None:
        yield from detour
        return
    if route.op:
        yield from refuse_host_generator(aten, arguments, route.op)
    if adapter and (route.op or not aten.needs_route):
        yield from adapter(aten, arguments, target)
    elif route.op:
        yield from standard(aten, arguments, target)
    else:
        yield Note("not_modelled", f"opdispatch has no facts on what {aten.name} launches")
