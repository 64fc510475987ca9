"""Values of the scaled products of groups of matrices, on host tensors."""

import itertools
from typing import Any

import torch
from torch import Tensor


def scaled(
    left: Tensor,
    right: Tensor,
    left_scale: Tensor,
    right_scale: Tensor,
    offsets: Tensor | None = None,
    bias: Tensor | None = None,
    result_scale: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    use_fast_accum: bool = False,
) -> Tensor:
    """A 3-d operand has a matrix for each group, and `offsets` cuts a 2-d one. Scales go by row and by column."""
    if left_scale.element_size() == 1 or bias is not None or result_scale is not None:
        raise NotImplementedError("of the scaled grouped products, only those scaled by row and column are computed")
    product = _product(left.float(), right.float(), left_scale, right_scale, offsets)
    return product.to(out_dtype or torch.bfloat16)


def scaled_by_recipe(left: Tensor, right: Tensor, *args: Any) -> Tensor:
    (left_scale, *more_scales), _recipe, _swizzle, (right_scale, *_), _recipe, _swizzle, *optional = args
    offsets, bias, out_dtype, contraction_dim, *_ = *optional, None, None, None, None
    if more_scales or contraction_dim:
        raise NotImplementedError("of the scaled grouped products, only those with one scale a side are computed")
    return scaled(left, right, left_scale, right_scale, offsets, bias, out_dtype=out_dtype)


def _product(left: Tensor, right: Tensor, left_scale: Tensor, right_scale: Tensor, offsets: Tensor | None) -> Tensor:
    if offsets is None:
        return left @ right * left_scale.unsqueeze(-1) * right_scale.unsqueeze(-2)
    groups = [slice(start, end) for start, end in itertools.pairwise([0, *offsets.tolist()])]
    if left.dim() == right.dim():  # the groups lie along the contracted axis
        products = torch.stack([left[:, group] @ right[group] for group in groups])
        return products * left_scale.view(len(groups), -1, 1) * right_scale.view(len(groups), 1, -1)
    if right.dim() == 2:
        return _product(right.mT, left.mT, right_scale, left_scale, offsets).mT
    result = left.new_zeros(len(left), right.shape[-1])
    for rows, matrix, column_scale in zip(groups, right, right_scale, strict=True):
        result[rows] = left[rows] @ matrix * left_scale[rows, None] * column_scale
    return result
