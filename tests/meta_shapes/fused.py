import torch.nn.functional as F

from meta_shapes import Row


def normalised(x, gamma):
    return F.rms_norm(x, gamma.shape), x.float().mean(-1, keepdim=True)


def attended(query, *others):
    return query if query.is_floating_point() else query.half()


def halved(x, dim):
    return x.chunk(2, dim)[0]


def gated_top_k(x, finished, k):
    weights, experts = x.topk(k)
    return weights, experts.int(), experts.int()


def copied(x, ids, *others):
    return x.repeat(ids.shape[1], 1), ids.flatten()


def first(x, *others):
    return x


INFERENCE = "PromptFlashAttentionV3 IncreFlashAttentionV4 FusedInferAttentionScoreV3 FusedInferAttentionScoreV5"
GRADIENTS = """RmsNormGrad RotaryPositionEmbeddingGrad SwiGluGrad GeGluV3Backward FastGeluBackward CrossEntropyLossGrad
    ScaledMaskedSoftmaxBackward MoeTokenPermuteGrad MoeTokenUnpermuteGrad"""
ROWS = [
    *(Row(op, f"T[1,{1 if 'Incre' in op else 3},32] T[1,5,32] T[1,5,32] 2", attended) for op in INFERENCE.split()),
    *(Row(op, "[T[2,3],T[3]] T[2,3]", first) for op in GRADIENTS.split()),
    Row("AddRmsNorm", "T[2,3] T[2,3] T[3]", lambda x1, x2, gamma: (*normalised(x1, gamma), x1 + x2)),
    Row("GemmaRmsNorm", "T[2,3] T[3]", normalised),
    Row("RotaryPositionEmbedding", "T[1,2,3,128] T[1,1,3,128] T[1,1,3,128]", first),
    Row("ApplyRotaryPosEmb", "T[1,3,2,64] T[1,3,1,64] T[1,3,1,64] T[1,3,1,64]", lambda q, k, *others: (q, k)),
    Row("SwiGlu", "T[4,3] 0", halved),
    Row("GeGluV3", "T[3,4]", lambda *arguments: [halved(*arguments)] * 2),
    Row("FastGelu", "T[2,3]", F.gelu),
    Row("ScaledMaskedSoftmax", "T[1,2,32,32] bool[1,1,32,32]", first),
    Row("CrossEntropyLoss", "T[2,3] int64[2]", lambda x, *others: (x.sum().view(1), x.log_softmax(1))),
    Row("ApplyAdamW", "T[2] [T[2],T[2],T[2]]", lambda grad, out, *others: out),
    Row("GroupedMatmul", "[T[2,3]] [T[3,4]]", lambda xs, weights, *others: xs[0].new_empty(2, 4)),
    Row("GroupedMatmulV4", "[T[2,3]] [T[3,4]]", lambda xs, weights, *others: xs[0].new_empty(2, 4)),
    Row("DynamicQuant", "T[2,3]", lambda x, *others: (x.char(), x.float().amax(-1))),
    Row("QuantMatmulV5", "T[2,8] T[8,4] float32[1]", lambda x1, x2, *others: (x1.float() @ x2.float()).char()),
    Row("WeightQuantBatchMatmulV2", "T[2,8] int8[8,4] T[4]", lambda x, weight, *others: x @ weight.to(x.dtype)),
    Row("MoeTokenPermute", "T[2,3] int32[2,2]", copied),
    Row("MoeTokenUnpermute", "T[4,3] int32[4] T[2,2]", lambda rows, *others: rows.view(2, 2, 3).sum(1)),
    Row("MoeGatingTopKSoftmax", "T[2,3] k=2", gated_top_k),
    Row("MoeInitRouting", "T[2,3] int32[2,2] int32[2,2] 2", lambda x, ids, *others: (*copied(x, ids), ids.flatten())),
    Row("MoeFinalizeRoutingV2", "T[4,3] int32[4]", first),
]
