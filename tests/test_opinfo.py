"""PyTorch's own samples of its ops, on the device with our kernels, against the CPU."""

import itertools
import warnings

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map

import opdispatch as od
from opdispatch.npu.device import our_values

CHUNKS = 8
# Their results are random or uninitialised, or the samples name a CPU device or a sparse layout.
SKIPPED = ("empty", "rand", "sparse", "jiterator", "resize", "dropout", "rrelu", "fractional", "lowrank", "multinomial")
SKIPPED += ("bernoulli", "normal", "uniform", "cauchy", "exponential", "geometric", "_attention")
# These name a device, or give other dtypes under torch_npu.
DIFFERENT = ("to", "double", "native_layer_norm")
QUICK = {"add", "cat", "cumsum", "gather", "index_put", "matmul", "sort", "sum", "softmax", "where", "__getitem__"}
QUICK |= {"nn.functional.layer_norm", "nn.functional.conv2d", "nn.functional.cross_entropy", "nn.functional.max_pool2d"}


def is_skipped(name):
    return name in DIFFERENT or any(word in name for word in SKIPPED)


def moved(x):
    """The same view of the same values, on the device."""
    if not isinstance(x, torch.Tensor):
        return x
    storage = torch.empty(0, dtype=x.dtype).set_(x.untyped_storage()).to("npu")
    return storage.as_strided(x.shape, x.stride(), x.storage_offset())


def outcome(info, arguments):
    first, args, kwargs = arguments
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [x.cpu() if isinstance(x, torch.Tensor) else x for x in tree_leaves(info(first, *args, **kwargs))]


def compare(info, sample, dtype):
    arguments = (sample.input, sample.args, sample.kwargs)
    on_device = tree_map(moved, arguments)
    if "device" in sample.kwargs:
        on_device[2]["device"] = "npu"
    if info.name in ("tensor_split", "narrow"):  # these want their positions on the CPU
        on_device = (on_device[0], sample.args, sample.kwargs)
    expected, actual = outcome(info, arguments), outcome(info, on_device)
    if info.name in ("topk", "sort", "argsort") and not sample.kwargs.get("stable"):  # ties and order are open
        expected, actual = ([each[0].flatten().sort()[0]] for each in (expected, actual))
    tolerance = {torch.float32: 2e-4, torch.float16: 1e-2, torch.bfloat16: 6e-2}.get(dtype, 1e-5)
    for mine, theirs in zip(actual, expected, strict=True):
        is_float = isinstance(theirs, torch.Tensor) and theirs.is_floating_point() and theirs.numel()
        scale = max(1, theirs.double().nan_to_num(0, 0, 0).abs().max().item() / 8) if is_float else 1
        torch.testing.assert_close(mine, theirs, rtol=tolerance, atol=tolerance * scale, equal_nan=True)


@pytest.mark.parametrize("chunk", range(CHUNKS))
def test_samples_match_the_cpu(chunk, full, monkeypatch):
    from torch.testing._internal.common_methods_invocations import op_db

    ours, by_opdispatch = [], our_values.by_opdispatch
    monkeypatch.setattr(our_values, "by_opdispatch", lambda *args: (by_opdispatch(*args), ours.append(1))[0])
    dtypes = (torch.float32, torch.int64, torch.bool, torch.bfloat16) if full else (torch.float32,)
    infos = [info for info in op_db if (not is_skipped(info.name) if full else info.name in QUICK)][chunk::CHUNKS]
    failures = {}
    for info, dtype in itertools.product(infos, dtypes):
        samples = list(info.sample_inputs("cpu", dtype)) if dtype in info.supported_dtypes("cpu") else []
        with od.check("910b", compute="opdispatch"):
            for sample in samples[:: 1 + len(samples) // 60]:
                try:
                    compare(info, sample, dtype)
                except Exception as error:
                    failures.setdefault(f"{info.full_name} {dtype}", f"{sample.summary()[:200]}: {error!r:.300}")
    assert not failures, "\n".join(f"{name}: {why}" for name, why in failures.items())
    assert ours
