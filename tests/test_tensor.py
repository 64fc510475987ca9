"""Storages, change_data_ptr and gradients."""

import gc

import numpy as np
import pytest
import torch
from helpers import assert_same, sample

import opdispatch as od


def test_change_data_ptr_moves_every_view_and_keeps_the_source_alive():
    memory = np.arange(20, dtype="float32")
    dst, src = od.Tensor(np.zeros(6, "float32")), od.Tensor(memory)
    view = dst.as_strided([3], [2], 1)
    od.change_data_ptr(dst, src, 14)
    assert np.shares_memory(np.asarray(dst), memory)
    del src, memory
    gc.collect()
    od.execute("InplaceMul", view, 2)
    assert np.asarray(dst).tolist() == [14, 30, 16, 34, 18, 38]


@pytest.mark.parametrize(
    ("dst", "src", "offset", "message"),
    [
        ("float32", "float32", -1, "negative"),
        ("float32", "float32", 5, "overrun"),
        ("float16", "bfloat16", 0, "the same"),
        ("int32", "int32", 0, "must be one of"),
    ],
)
def test_change_data_ptr_refuses(dst, src, offset, message):
    with pytest.raises(od.DispatchError, match=message):
        od.change_data_ptr(od.Tensor(sample((6,), dst)), od.Tensor(sample((10,), src)), offset)


def test_gradients_match_pytorch_and_show_in_a_trace():
    a, b, grad = sample((4, 5)), sample((5,), seed=1), sample((3, 2), seed=2)
    x, y = od.Tensor(a, requires_grad=True), od.Tensor(b, requires_grad=True)
    product = od.execute("Mul", od.execute("Mul", od.execute("Mul", x, y), x), 3)
    picked = od.execute("Select", product, [2, 0, 2], 0)
    result = od.execute("SelectRange", od.execute("IndexSelect", picked, 1, np.array([4, 1, 1])), 1, 1, 3)
    assert (picked.link.op, picked.link.inputs, picked.link.params) == (
        "Select",
        (product,),
        {"index": [2, 0, 2], "dim": 0},
    )
    with od.trace() as trace:
        result.backward(grad)
    tx, ty = torch.tensor(a, requires_grad=True), torch.tensor(b, requires_grad=True)
    (tx * ty * tx * 3)[[2, 0, 2]][:, [4, 1, 1]][:, 1:3].backward(torch.tensor(grad))
    assert_same(x.grad, tx.grad, ulps=8)
    assert_same(y.grad, ty.grad, ulps=8)
    assert {"ReduceSum", "Add", "IndexAdd", "Mul"} <= {launch.op for launch in trace.launches}


def test_no_link_without_requires_grad():
    result = od.execute("Mul", od.Tensor(sample((2,))), 2)
    assert isinstance(result, od.Tensor) and result.link is None


def test_backward_refuses_an_op_without_a_gradient_and_changed_inputs():
    x, y = od.Tensor(sample((2,)), requires_grad=True), od.Tensor(sample((2,)))
    with pytest.raises(od.DispatchError, match="no gradient for Cast"):
        od.execute("Cast", x, "float16").backward(np.ones(2))
    product = od.execute("Mul", x, y)
    od.execute("InplaceMul", y, 2)
    with pytest.raises(od.DispatchError, match="has been written since"):
        product.backward(np.ones(2))
    assert x.grad is None
