import torch

from meta_shapes import Row

aten = torch.ops.aten


def with_correction(function):
    return lambda x, dim, correction, keepdim: function(x, dim, correction=correction, keepdim=keepdim)


ROWS = [
    Row("Std", "T[2,3,4]", with_correction(torch.std)),
    Row("Std", "T[2,3,4] [0,-1] 1 true", with_correction(torch.std)),
    Row("StdMeanCorrection", "T[2,3,4]", with_correction(torch.std_mean)),
    Row("StdMeanCorrection", "T[2,3,4] [0,-1] 1 true", with_correction(torch.std_mean)),
    Row("VarMean", "T[2,3,4]", with_correction(torch.var_mean)),
    Row("VarMean", "T[2,3,4] [0,-1] 1 true", with_correction(torch.var_mean)),
    Row("Aminmax", "T[2,3,4]", lambda x, dim, keepdim: torch.aminmax(x, dim=dim, keepdim=keepdim)),
    Row("Aminmax", "T[2,3,4] 1", lambda x, dim, keepdim: torch.aminmax(x, dim=dim, keepdim=keepdim)),
    Row("Aminmax", "T[2,3,4] none true", lambda x, dim, keepdim: torch.aminmax(x, dim=dim, keepdim=keepdim)),
    Row("AminmaxAll", "T[2,3,4]", torch.aminmax),
    Row("AminmaxDim", "T[2,3,4] 1", lambda x, dim, keepdim: torch.aminmax(x, dim=dim, keepdim=keepdim)),
    Row("Median", "T[2,3,4]", aten.median),
    Row("NanMedian", "T[2,3,4]", aten.nanmedian),
    Row("MedianDim", "T[2,3,4] 1", aten.median.dim),
    Row("NanMedianDim", "T[2,3,4] 1", aten.nanmedian.dim),
    Row("Kthvalue", "T[2,3,4] 2 1 true", aten.kthvalue),
    Row("LogSumExp", "T[2,3,4] [1]", aten.logsumexp),
    Row("ProdDim", "T[2,3,4] 1", lambda x, dim, keepdim, dtype: x.prod(dim, keepdim)),
    Row("ReduceNansum", "T[2,3,4]", lambda x, dim, keepdim, dtype: x.nansum(dim, keepdim)),
    Row("ReduceNansum", "T[2,3,4] [1] true", lambda x, dim, keepdim, dtype: x.nansum(dim, keepdim)),
    Row("Cumprod", "T[2,3,4] 1", lambda x, dim, dtype: x.cumprod(dim)),
    Row("Dot", "T[3] T[3]", aten.dot),
    Row("Mv", "T[2,3] T[3]", aten.mv),
]
