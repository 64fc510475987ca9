import torch

from references import Reference


def sliced(x, starts, ends, axes, steps):
    for start, end, axis, step in zip(starts, ends, axes, steps or [1] * len(axes), strict=True):
        x = torch.ops.aten.slice(x, axis, start, end, step)
    return x


def where(condition, x, y):
    return torch.where(condition.bool(), x, y)


def listed(*specs):
    return f"[{','.join(specs)}]"


TRIANGLES = ("T[3,19,67] 2", "T[67,5] -3", "T[4,5] 9", "T[4,5] -9", "T[1,1]", "T[0,3]", "T[2,0,3]", "T[70,1] -4")
FILLED = ("T[5,67]", "T[0,3]", "T[]")

REFERENCES = {
    "Slice": Reference(
        torch.ops.aten.slice,
        ("T[5,67] -1 3 -2 3", "T[9,4] 0 -99 99", "T[9] 0 5 2", "T[0,3] 1 1", "T[9] 0 2 none 4611686018427387904"),
    ),
    "SliceV2": Reference(sliced, ("T[5,4,67] [1,-60] [4,99] [0,-1] [2,1]", "T[3] [2] [1] [0]", "T[] [] [] []")),
    "Permute": Reference(torch.permute, ("T[3,19,35] [0,-1,1]", "T[2,3,4,5] [3,0,2,1]", "T[0,3] [1,0]", "T[] []")),
    "Expand": Reference(lambda x, size: x.expand(size), ("T[5,1] [2,5,67]", "T[] [3]", "T[] []", "T[1,3] [0,3]")),
    "Repeat": Reference(
        lambda x, repeats: x.repeat(repeats), ("T[3,35] [2,1,3]", "T[] [2,3]", "T[] []", "T[2,3] [0,2]", "T[0] [2]")
    ),
    "Flip": Reference(torch.flip, ("T[3,5,67] [0,-1]", "T[4,3] []", "T[] [0]", "T[0,3] [0,1]")),
    "Roll": Reference(
        torch.roll,
        ("T[3,5,67] [-1,70] [1,-1]", "T[5,7] [9]", "T[4,5] [1,2,4] [1,1,0]", "T[1,9] [2] [1]", "T[] [1]", "T[0] [1]"),
    ),
    "ConstantPadNd": Reference(
        torch.constant_pad_nd,
        (
            "T[3,5,67] [2,0,1,3] 3",
            "T[5,9] [-2,3,1,-1] 1",
            "T[5,9] [-2,-3]",
            "T[2,3] [-3,2] 1",
            "T[2,3] [0,0]",
            "T[0,3] [1,1,2,0] 2",
            "T[0,3] [1,1]",
            "T[] []",
        ),
    ),
    "Cat": Reference(
        torch.cat,
        (
            "[T[5,67],T[5,1],T[5,0],T[5,19]] -1",
            "[T[0],T[2,3,4],T[2,1,4]] -2",
            "[T[0],T[2,3]]",
            "[T[3,2],float32[1,2]]",
            "[T[0,3],T[0,2]] 1",
            "[T[0],T[0]]",
            listed(*["T[1,8]"] * 35),
        ),
    ),
    "Stack": Reference(
        torch.stack,
        (
            "[T[5,67],T[5,67],T[5,67]] -1",
            "[T[3,19],float32[3,19]] 1",
            "[T[],T[]]",
            "[T[3]] 1",
            "[T[0,3],T[0,3]] 1",
            listed(*["T[2]"] * 33),
        ),
    ),
    "SWhere": Reference(
        where,
        (
            "bool[5,67] T[67] T[5,1]",
            "uint8[67] T[67] float32[67]",
            "bool[67] T[67] 2",
            "bool[3] 1.5 0",
            "bool[3] T[3] float64[]",
            "bool[] T[] T[]",
            "bool[0,1] T[3] T[3]",
        ),
    ),
    "InplaceMaskedFillScalar": Reference(
        torch.masked_fill, ("T[5,67] bool[67] 1", "T[5,67] bool[5,1] 3", "T[] bool[] 1", "T[0,3] bool[3] 1")
    ),
    "InplaceMaskedFillTensor": Reference(torch.masked_fill, ("T[5,67] bool[5,67] int32[]", "T[] bool[] T[]")),
    "Tril": Reference(torch.tril, TRIANGLES),
    "Triu": Reference(torch.triu, TRIANGLES),
    "InplaceFillScalar": Reference(torch.Tensor.fill_, ("T[5,67] 2.5", "T[0,3] 1", "T[] true")),
    "InplaceFillTensor": Reference(
        lambda x, value: x.fill_(value.reshape([])), ("T[5,67] int32[1]", "T[0,3] T[]", "T[] T[1]")
    ),
    "InplaceZero": Reference(torch.zeros_like, FILLED),
    "InplaceOne": Reference(torch.ones_like, FILLED),
    "Arange": Reference(
        lambda start, end, step, dtype: torch.arange(start, end, step, dtype=dtype),
        ("3 200 3 T", "9 -60 -2 T", "4 4 1 T", "0 5", "0.5 9 0.25", "-1 1 0.125 T", "false true true T"),
    ),
}
