import torch

from references import Reference

REFERENCES = {
    "Cast": Reference(lambda x, dtype: x.to(dtype), ("T[67] bool", "T[3,0] float32", "T[] float64")),
    "InplaceCopy": Reference(lambda x, src: x.copy_(src), ("T[5,19] T[19]", "float32[5,19] T[5,1]", "T[0,2] T[2]")),
    "AsStrided": Reference(torch.as_strided, ("T[40] [7,5] [4,1] 3", "T[4] [0,2] [1,1]", "T[9] [2,4] [0,2]")),
    "Contiguous": Reference(torch.clone, ("T[19,35].T", "T[0,3].T")),
    "ViewCopy": Reference(lambda src, dst: src.clone(), ("T[5,19] T[19,5].T", "T[0] T[0]")),
    "SelectRange": Reference(lambda x, dim, low, high: x.narrow(dim, low, high - low), ("T[3,40,2] -2 3 37",)),
}
