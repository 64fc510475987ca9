import torch

from meta_shapes import Row

aten = torch.ops.aten


def score(query, key, value, *settings):
    """The chip keeps each softmax statistic eight times over."""
    result, statistic = aten._scaled_dot_product_efficient_attention(query, key, value, None, True)[:2]
    statistic = statistic[..., : query.shape[2], None].expand(-1, -1, -1, 8)
    return statistic, statistic, result


def score_grad(query, key, value, grad, softmax_max, softmax_sum, result, *settings):
    return aten._scaled_dot_product_flash_attention_for_cpu_backward(
        grad, query, key, value, result, softmax_sum[..., 0], 0.0, False
    )


def packed_mask(shape, prob):
    blocks_of_128_bits = torch.empty(shape, device="meta").flatten().split(128)
    return torch.empty(16 * len(blocks_of_128_bits), dtype=torch.uint8, device="meta")


def dropout(x, prob):
    return aten.native_dropout(x, prob, True)[0], packed_mask(x.shape, prob)


def layer_norm(*arguments):
    result, mean, rstd = aten.native_layer_norm(*arguments)
    return result, mean.float(), rstd.float()


OPERANDS = "T[2,4,3,16] T[2,4,5,16] T[2,4,5,8]"
SAVED = "T[2,4,3,8] float32[2,4,3,8] float32[2,4,3,8] T[2,4,3,8]"
ROWS = [
    Row("FlashAttentionScore", f"{OPERANDS} 4", score),
    Row("FlashAttentionVarLenScore", f"{OPERANDS} 4", score),
    Row("FlashAttentionUnpaddingScoreGrad", f"{OPERANDS} {SAVED} 4", score_grad),
    Row("FlashAttentionScoreV4", f"{OPERANDS} 4", score),
    Row("FlashAttentionScoreGrad", f"{OPERANDS} {SAVED} 4", score_grad),
    Row("FlashAttentionScoreGradV4", f"{OPERANDS} {SAVED} 4", score_grad),
    Row("DropoutGenMaskV2", "[3,50] 0.1", packed_mask),
    Row("DropoutV3", "T[3,50] 0.1", dropout),
    Row("FastLayerNorm", "T[2,3,4] [3,4] T[3,4] T[3,4]", layer_norm),
]
