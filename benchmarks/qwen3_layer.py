"""One layer of Qwen3-0.6B, forward and backward, rebuilt from the shapes in a profile of Megatron-style training.

It takes 4,096 tokens in bfloat16, and adds each gradient to a float32 one. Nothing before the layer launches a kernel.
"""

import torch
import torch_npu

TOKENS, WIDTH, MLP_WIDTH = 4096, 1024, 3072
HEADS, KEY_HEADS, HEAD_SIZE = 16, 8, 128
QUERY_SIZE = HEADS // KEY_HEADS * HEAD_SIZE  # of the query heads that share a key head


def uploaded(*shape, dtype=torch.bfloat16):
    return torch.zeros(shape, dtype=dtype).to("npu")


def parameter(*shape):
    weight, total = uploaded(*shape).requires_grad_(), uploaded(*shape, dtype=torch.float32)

    def accumulate(weight):
        total.add_(weight.grad)
        weight.grad = None

    weight.register_post_accumulate_grad_hook(accumulate)
    return weight


class Linear(torch.autograd.Function):
    """Megatron's, which computes the input's gradient and then the weight's."""

    @staticmethod
    def forward(context, x, weight):
        context.save_for_backward(x, weight)
        return torch.matmul(x, weight.t())

    @staticmethod
    def backward(context, grad):
        x, weight = context.saved_tensors
        return grad.matmul(weight), grad.view(TOKENS, -1).t().matmul(x.view(TOKENS, -1))


def norm(x, weight):
    return torch_npu.npu_rms_norm(x, weight)[0]


def rotated(x):
    turned, passed = x[..., :HEAD_SIZE], x[..., HEAD_SIZE:]
    cos, sin = ((function(angles) * 1.0).to(x.dtype) for function in (torch.cos, torch.sin))
    return torch.cat([torch_npu.npu_rotary_mul(turned, cos, sin), passed], dim=-1)


def attention(x):
    mixed = Linear.apply(x, qkv).view(TOKENS, 1, KEY_HEADS, -1)
    query, key, value = mixed.split([QUERY_SIZE, HEAD_SIZE, HEAD_SIZE], dim=3)
    query = norm(query.reshape(TOKENS, 1, HEADS, HEAD_SIZE), query_norm)
    key = norm(key, key_norm)
    operands = [each.reshape(TOKENS, 1, -1) for each in (rotated(query), rotated(key), value)]
    options = {"atten_mask": mask, "scale": HEAD_SIZE**-0.5, "sparse_mode": 2}
    return Linear.apply(torch_npu.npu_fusion_attention(*operands, HEADS, "SBH", **options)[0], projection)


def mlp(x):
    return Linear.apply(torch_npu.npu_swiglu(Linear.apply(x, up)), down)


attention_norm, mlp_norm, query_norm, key_norm = map(parameter, (WIDTH, WIDTH, HEAD_SIZE, HEAD_SIZE))
qkv, projection = parameter(KEY_HEADS * (QUERY_SIZE + 2 * HEAD_SIZE), WIDTH), parameter(WIDTH, HEADS * HEAD_SIZE)
up, down = parameter(2 * MLP_WIDTH, WIDTH), parameter(WIDTH, MLP_WIDTH)
angles = uploaded(TOKENS, 1, 1, HEAD_SIZE, dtype=torch.float32)
mask = torch.ones(2048, 2048, dtype=torch.bool).triu(1).to("npu")
hidden, grad = uploaded(TOKENS, 1, WIDTH).requires_grad_(), uploaded(TOKENS, 1, WIDTH)

hidden = hidden + attention(norm(hidden, attention_norm))
hidden = hidden + mlp(norm(hidden, mlp_norm))
hidden.backward(grad)
