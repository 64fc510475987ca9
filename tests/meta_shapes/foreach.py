import re

import torch

from meta_shapes import Row
from opdispatch import registry

LIST = "[T[2,3],T[4],T[]]"
ARGUMENTS = {"Tensor[]": LIST, "Scalar": "2", "number[]": "[1,2,3]"}


def zeroed(tensors):
    torch._foreach_zero_(tensors)
    return tensors


SPECIAL = {
    "AddList": lambda x, y, alpha: torch._foreach_add(x, y, alpha=alpha),
    "SubList": lambda x, y, alpha: torch._foreach_sub(x, y, alpha=alpha),
    "AddcdivScalarList": lambda x, y, z, scalars: list(map(torch.addcdiv, x, y, z)),
    "AddcmulScalarList": lambda x, y, z, scalars: list(map(torch.addcmul, x, y, z)),
    "Copy": lambda x: torch.ops.aten._foreach_copy(x, x),
    "RoundOffNumber": lambda x, mode: torch._foreach_round(x),
    "ZeroInplace": zeroed,
}


def row(op):
    name = op.name.removeprefix("Foreach").removesuffix("V2")
    reference = SPECIAL.get(name) or getattr(torch, f"_foreach_{re.sub('(Scalar|List).*', '', name).lower()}")
    return Row(op.name, " ".join(ARGUMENTS[each.kind] for each in op.signature.parameters), reference)


ROWS = [row(op) for op in registry.current().ops.values() if str(op.family).startswith("foreach.")]
