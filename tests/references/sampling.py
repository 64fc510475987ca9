import torch

from references import Reference


def dropout(x, mask, prob):
    bits = (mask.reshape(-1, 1) >> torch.arange(8)) & 1
    is_kept = bits.reshape(-1)[: x.numel()].reshape(x.shape).bool()
    if prob in (0, 1):
        return torch.zeros_like(x) if prob else x
    return torch.ops.aten.native_dropout_backward(x.float(), is_kept, 1 / (1 - prob)).to(x.dtype)


REFERENCES = {
    "InplaceNormal": Reference(None, ("T[5,67] 2 0.5 7 4", "T[0,3]", "T[]")),
    "InplaceUniform": Reference(None, ("T[5,67] 2 9 7 4", "T[0,3]", "T[]")),
    "InplaceRandom": Reference(None, ("T[5,67] 1 9 7 4", "T[0,3]", "T[]")),
    "InplaceBernoulli": Reference(None, ("T[5,67] 0.25 7 4", "T[3] 0.0", "T[3] 1.0", "T[0,3]", "T[]")),
    "Multinomial": Reference(
        None, ("T[67] 99 true 7", "T[3,1700] 1 false 7", "T[3,1700] 5 true 7", "T[0,3] 2"), {"self": (0.5, 4)}
    ),
    "DropoutDoMask": Reference(
        dropout,
        ("T[5,67] uint8[48] 0.3", "T[9] uint8[16] 0", "T[9] uint8[16] 1", "T[] uint8[16]", "T[0,3] uint8[0]"),
        {"mask": (0, 256)},
    ),
}
