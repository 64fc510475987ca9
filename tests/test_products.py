"""Matrix products and convolution: routes, precision, refusals and large shapes."""

import tracemalloc

import numpy as np
import pytest
import torch
from helpers import ARCHS, Guarded, assert_same, launched, sample, to_torch, views
from hypothesis import given
from hypothesis import strategies as st

import opdispatch as od
from opdispatch import registry
from opdispatch.core.notation import parse_call
from opdispatch.kernels.routines import products
from opdispatch.planning import dtype_support
from opdispatch.registry.scope import current_target
from opdispatch.runtime import fusion
from opdispatch.runtime.backends.host_operands import with_host_operands

BACKWARD = "ConvolutionBackward T[1,4,3,3] T[1,2,5,5] T[4,2,3,3]"


def call(text, dtype="float32"):
    op, *words = text.replace("T[", f"{dtype}[").split()
    args, kwargs = parse_call(words)
    return [op, *args], kwargs


def plan_of(text, dtype="float32", arch="910b"):
    (name, *args), kwargs = call(text, dtype)
    op = registry.current().op(name)
    return dtype_support.plan_example(op, current_target(arch), op.signature.bind(args, kwargs))


@pytest.mark.parametrize(
    ("text", "dtype", "arch", "kernels"),
    [
        ("Mm T[3,2].T T[4,3].T", "float32", "910b", "MatMulV2"),
        ("Mm T[2,3] T[3,4]", "bfloat16", "950", "MatMulV3"),
        ("Mm T[2,3] T[3,4] 2", "float32", "910b", "Cast Cast MatMulV2 Cast"),
        ("Mm T[2,3] T[3,4] 2", "bfloat16", "910b", "MatMulV2"),
        ("Mm T[2,3] bfloat16[3,4]@[8,1]", "float16", "910b", "Cast Slice Cast MatMulV2"),
        ("Mm T[16,32] T[32,16]", "float16", "310p", "MatMulV2"),
        ("Mm T[16,32] T[32,8]", "float16", "310p", "TransData TransData MatMulV2 TransData"),
        ("Mm T[16,32] T[32,16]", "float32", "910", "Cast Cast TransData TransData MatMulV2 TransData Cast"),
        ("Matmul T[3] T[3]", "float32", "910b", "Dot"),
        ("Matmul T[2,3,4]@[12,1,3] T[5,4].T", "float32", "910b", "Transpose MatMulV2"),
        ("Matmul T[4,3].T T[2,4,5]@[20,1,4]", "float32", "910b", "Transpose BatchMatMulV2"),
        ("Matmul T[2,3,4]@[12,1,3] T[2,4,5]", "float32", "950", "BatchMatMulV3"),
        ("BatchMatMul T[2,3,4] float32[2,4,5]@[5,10,1]", "float16", "910b", "Transpose Cast BatchMatMulV2"),
        ("Addmm T[4] T[2,3] T[4,3].T", "float32", "910b", "MatMulV2"),
        ("Addmm T[1,16] T[16,16] T[16,16]", "float16", "310p", "MatMulV2"),
        ("Addmm float32[16] T[16,16] T[16,16]", "float16", "310p", "MatMulV2 Cast Add"),
        ("Addmm T[2,4] T[2,3] T[3,4]", "float32", "910b", "MatMulV2 Add"),
        ("Addmm T[4] T[2,3] T[3,4] 2 3", "float32", "910b", "Muls MatMulV2 Axpy"),
        ("Addmm T[4] T[2,3] T[3,4] 0", "float32", "910b", "MatMulV2"),
        ("Baddbmm T[4] T[2,2,3] T[2,3,4]", "float32", "910b", "Muls BatchMatMulV2 Add"),
        ("Baddbmm T[4]@[2] T[2,2,3] T[2,3,4] 0", "float32", "950", "BatchMatMulV3 Muls"),
        ("Convolution T[1,2,5,5] T[4,2,3,3] T[4]", "float32", "910b", "TransData TransData Conv2D TransData"),
        ("Convolution T[1,2,5,5] T[4,1,3,3] groups=2", "float16", "910", "TransData " * 3 + "Conv2D TransData"),
        ("Convolution T[5,5,2,1].T T[4,2,3,3] float32[4]", "float16", "950", "Transpose Cast Conv2DV2"),
        ("Convolution T[1,2,5,5] T[4,2,3,3] cube_math_type=2", "bfloat16", "950", "Cast Cast Conv2DV2 Cast"),
        ("Convolution T[1,2,5,5] T[2,4,3,3] transposed=true", "float8_e4m3fn", "950", "Conv2DV2"),
        (BACKWARD, "float32", "950", "ReduceSum Conv3DBackpropInputV2 Conv3DBackpropFilterV2"),
        (
            BACKWARD,
            "float32",
            "310b",
            "ReduceSum "
            + "Cast TransData " * 3
            + "Conv2DBackpropInput TransData Cast Conv2DBackpropFilter TransData Cast",
        ),
        (
            f"{BACKWARD} output_mask=[0,1,0]",
            "float16",
            "910b",
            "TransData TransData MemSet Conv2DBackpropFilter TransData",
        ),
    ],
)
def test_launches(text, dtype, arch, kernels):
    args, kwargs = call(text, dtype)
    assert launched(*args, **kwargs, arch=arch) == kernels.split()


@pytest.mark.parametrize(
    ("text", "dtype", "arch", "message"),
    [
        ("Mm T[2,3] T[3,4] 0", "float32", "310p", "float32 needs 1 or 2.*Accepted on ascend310b, ascend910b"),
        ("Matmul T[2,3] float32[3,4] 3", "float16", "910", "float32 needs 1 or 2"),
        ("Mm T[2,3] T[3,4] 7", "float16", "910b", "cube_math_type is 7"),
        ("Mm T[2,3] T[4,4]", "float32", "910b", "inner sizes are 3 and 4"),
        ("Mm T[3] T[3,4]", "float32", "910b", "must have rank 2"),
        ("Matmul T[] T[3]", "float32", "910b", "rank 1 or more"),
        ("BatchMatMul T[2,2,3] T[3,3,4]", "float32", "910b", "do not broadcast"),
        ("Addmm T[1,2,4] T[2,3] T[3,4]", "float32", "910b", "does not broadcast to"),
        ("InplaceAddmm T[4] T[2,3] T[3,4]", "float32", "910b", "self has the shape"),
        ("Addmm T[4] T[2,3] T[3,4] 1j", "float32", "910b", "beta is complex"),
        ("Convolution T[1,2,5] T[4,2,3]", "float16", "310b", "only rank 4"),
        ("Convolution T[1,2,5,5] T[2,4,3,3] transposed=true", "float16", "310b", "only rank 4"),
        ("Convolution T[1,2,5,5] T[4,2,3,3]", "float8_e4m3fn", "950", "DT_FLOAT8_E4M3FN"),
        ("Convolution T[1,2,5,5] T[4,2,3,3] cube_math_type=0", "float32", "310p", "Accepted on ascend310b"),
        ("Convolution T[2,5] T[4,2]", "float32", "910b", "rank 3, 4 or 5"),
        ("Convolution T[1,3,5] T[4,2,3]", "float32", "910b", "input has 3 channels"),
        ("Convolution T[1,2,5] T[4,2,3] T[3]", "float32", "910b", "bias has the shape"),
        ("Convolution T[1,2,5] T[4,2,3] groups=0", "float32", "910b", "groups is 0"),
        ("Convolution T[1,2,5] T[4,2,3] stride=0", "float32", "910b", "stride is"),
        ("Convolution T[1,2,5] T[4,2,3] padding=[1,1,1]", "float32", "910b", "one value"),
        ("Convolution T[1,2,5] T[4,2,3] dilation=3", "float32", "910b", "does not fit"),
        ("Convolution T[1,2,5] T[2,2,3] transposed=true output_padding=1", "float32", "910b", "smaller than"),
        ("Convolution T[1,2,5] T[2,2,3] transposed=true padding=4", "float32", "910b", "must be positive"),
        (f"{BACKWARD} stride=2", "float32", "910b", "grad_output has the shape"),
        (f"{BACKWARD} output_mask=[true]", "float32", "910b", "each of the 3"),
        (BACKWARD, "hifloat8", "950", "both only if transposed"),
    ],
)
def test_refusals(text, dtype, arch, message):
    args, kwargs = call(text, dtype)
    with pytest.raises(od.DispatchError, match=message):
        od.prepare(*args, **kwargs, arch=arch)


def test_gradient_of_another_dtype():
    args, _ = call(BACKWARD)
    out = (od.TensorSpec([1, 2, 5, 5], "float16"), None, None)
    assert launched(*args, out=out).count("Cast") == 1
    with pytest.raises(od.DispatchError, match="must have the dtype of input"):
        od.prepare(*args, out=out, arch="950")


@pytest.mark.parametrize(
    ("text", "modes"),
    [
        ("Mm T[2,3] T[3,4]", "float16 float16 float16 - -"),
        ("Mm T[2,3] T[3,4] 1", "float16 float16 float16 HF32 HF32"),
        ("Convolution T[1,2,5,5] T[4,2,3,3]", "float16 float16 HF32 - -"),
        (BACKWARD, "float16 float16 float16 - -"),
    ],
)
def test_narrowing_is_reported(text, modes):
    for arch, mode in zip(ARCHS, modes.split(), strict=True):
        plan = plan_of(text, arch=arch)
        said = [caveat for caveat in plan.caveats if "cube_math_type" in caveat]
        assert [mode in caveat for caveat in said] == [True] * (mode != "-")
        assert bool(plan.narrowings) == (mode == "float16")  # HF32 is only a caveat


def test_float32_is_computed_in_float16_on_older_chips():
    a, b = sample((9, 33)), sample((33, 7))
    expected = od.execute("Mm", a.astype("float16"), b.astype("float16")).astype("float32")
    assert_same(od.execute("Mm", a, b, arch="310p"), expected)
    assert_same(od.execute("Mm", a, b), a @ b)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_sums_and_bias_are_rounded_once(dtype):
    ones, bias = sample((1, 4099), "int8", 1, 2).astype(dtype), np.array([-4096], "float32").astype(dtype)
    assert od.execute("Addmm", bias, ones, ones.T).item() == 3
    assert od.execute("Convolution", ones[None], ones[None], bias).item() == 3


def test_transposed_convolution_of_float8():
    x, weight = sample((1, 2, 5, 5), "float8_e4m3fn"), sample((2, 3, 2, 2), "float8_e4m3fn")
    expected = torch.conv_transpose2d(to_torch(x).float(), to_torch(weight).float()).to(torch.float8_e4m3fn)
    assert_same(od.execute("Convolution", x, weight, transposed=True, arch="950"), expected)


def test_nan_spreads_unless_its_factor_is_0():
    a, nan = sample((3, 3)), np.full((3, 3), np.nan, "float32")
    assert_same(od.execute("Addmm", nan, a, a, 0), a @ a)
    assert_same(od.execute("Baddbmm", nan, a[None], a[None], 0)[0], a @ a)
    assert_same(od.execute("Addmm", a, nan, a, 1, 0), a)
    assert_same(od.execute("Addmm", a, nan, np.zeros_like(a)), nan)


@pytest.mark.parametrize("text", ["Matmul T[64,64] T[64,64].T", "Matmul T[2,4,8,16]@[512,16,64,1] T[2,4,16,8]"])
def test_float32_product_is_one_step_on_the_callers_memory(text):
    (step,) = fusion.steps_of(with_host_operands(plan_of(text)), fuse=True)
    assert not any(x.is_intermediate for x in (*step.inputs, *step.outputs))


def test_out_may_be_an_operand():
    a = sample((40, 40))
    expected = a + a @ a.T.copy()
    assert_same(od.execute("InplaceAddmm", a, a, a.T), expected, ulps=8, floor=64)


@given(views((2, 3, 5, 7), "float32"), st.sampled_from([(7,), (7, 4), (3, 7, 4)]), st.data())
def test_any_layout(a, shape, data):
    b = data.draw(views(shape, "float32"))
    assert_same(od.execute("Matmul", a, b), to_torch(a) @ to_torch(b), ulps=4, floor=32)


def test_large_narrow_product(threads):
    threads(4)
    a, b = sample((3, 301, 515), "bfloat16"), sample((259, 515), "bfloat16").T
    assert_same(od.execute("Matmul", a, b), (to_torch(a).double() @ to_torch(b).double()).bfloat16(), ulps=1)


@pytest.mark.parametrize("box_bytes", [1, 2000, 12_000, 40_000])
@pytest.mark.parametrize("transposed", [False, True])
def test_convolution_in_boxes(monkeypatch, box_bytes, transposed):
    monkeypatch.setattr(products, "BOX_BYTES", box_bytes)
    x, weight = sample((3, 4, 9, 11)), sample((4, 2, 3, 2))
    settings = ([2, 1], [1, 2], [1, 3], transposed, [0, 0], 2)
    expected = torch.convolution(to_torch(x), to_torch(weight), None, *settings)
    out, grad = Guarded(expected.shape, "float32"), sample(tuple(expected.shape))
    od.execute("Convolution", x, weight, None, *settings, out=out.array)
    assert_same(out.take(), expected, ulps=8, floor=32)
    wanted = torch.ops.aten.convolution_backward(*map(to_torch, (grad, x, weight)), [4], *settings, [True] * 3)
    for pair in zip(od.execute("ConvolutionBackward", grad, x, weight, None, *settings), wanted, strict=True):
        assert_same(*pair, ulps=16, floor=128)


def test_columns_take_bounded_memory():
    x, weight = sample((1, 8, 300, 300)), sample((2, 8, 7, 7))  # 135 MB of columns
    executor = od.prepare("Convolution", x, weight)
    executor.run()
    tracemalloc.start()
    try:
        result, (_, peak) = executor.run(), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2 * products.BOX_BYTES
    assert_same(result, torch.conv2d(to_torch(x), to_torch(weight)), ulps=32, floor=128)


@pytest.mark.parametrize(
    ("text", "kernel", "expected"),
    [
        ("Matmul T[4,8] T[8,8].T", "MatMulV2", {"transpose_a": False, "transpose_b": True}),
        (
            "Convolution T[1,4,9,9] T[6,2,3,3] stride=[2] padding=[1,0] groups=2",
            "Conv2D",
            {"stride": (2, 2), "padding": (1, 0), "dilation": (1, 1), "groups": 2, "transposed": False},
        ),
        ("MaxPool2dWithIndices T[1,2,4,6] [2,3]", "MaxPool3DWithArgmaxV2", {"kernel_size": (2, 3), "stride": (2, 3)}),
        ("Softmax T[2,3,4] -1", "SoftmaxV2", {"axis": 2}),
    ],
)
def test_launches_record_what_their_shapes_do_not_show(text, kernel, expected):
    (launch,) = [each for each in plan_of(text).launches if each.kernel == kernel]
    assert expected.items() <= dict(launch.attributes).items()


@pytest.mark.parametrize(
    "entry", ["Mm: {rules: {cube_modes: float32 hf23}}", "AdaptiveAvgPool2d: {rules: {average_by: dirct}}"]
)
def test_a_misspelt_route_is_refused(tmp_path, entry):
    (tmp_path / "bad.yaml").write_text(f"ops:\n  {entry}\n")
    with pytest.raises(od.DispatchError, match=r"bad.yaml:2: .*(hf23|dirct)"):
        od.load_registry(tmp_path / "bad.yaml")
