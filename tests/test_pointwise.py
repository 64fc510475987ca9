"""Pointwise ops: the launches that each chip makes, what it refuses, and values where it differs from PyTorch."""

import numpy as np
import pytest
import torch
from helpers import assert_same, edge_sample, generic_kernels, launched, sample, to_torch

import opdispatch as od
from opdispatch.core.notation import parse_call

# chip, call, kernels
LAUNCHES = """
910b  Add float16[4] float32[4]                       Add
910b  Add float32[4] float32[4] 2                     Axpy
910b  Add bfloat16[4] bfloat16[4] 2                   Mul Add
950   Add int8[4] int8[4] 2                           AxpyV2
950   Add complex64[4] complex64[4]                   Mul Add
950   Add float32[4,5].T float32[5,4]                 Add
910b  Add int32[4] 1.5                                Cast Add
910b  Add int32[4] 1.5 out=float64[4]                 Cast@AiCpu Add@AiCpu
950   Add float16[4] 0.5                              Add
950   Add float16[4] 0.1                              Cast Add Cast
910b  Sub float16[4] float32[4]                       Cast Sub
910b  Sub float16[4] float16[4] 2                     Cast Cast Axpy Cast
910b  Sub float16[4] 3 2                              Axpy
910b  Sub int32[4] int32[4] 2                         Mul Sub
950   Sub int32[4] int32[4] 2                         AxpyV2
910b  Rsub float32[4] float32[4] 2                    Mul Sub
910b  Rsub int32[4] 1.5                               Cast@AiCpu Sub@AiCpu Cast@AiCpu
950   Rsub int32[4] 1.5                               Cast Sub
910b  Div int32[4] int32[4]                           RealDiv
910   Div int32[4] int32[4]                           Cast Cast RealDiv
950   Div int32[4] int16[4]                           Cast RealDiv
910b  Div float16[4] bfloat16[4]                      RealDiv
910b  InplaceDiv float16[4] float32[4]                RealDiv
950   Div float32[4,5].T float16[5,4]                 Cast RealDiv
910b  Div float16[4] 3.0                              RealDiv
950   Div float16[4] 3.0                              Muls
950   Div float16[4] 3                                Cast RealDiv Cast
950   Div float32[4,5].T 3.0                          RealDiv
910b  DivMod int64[4] int64[4] trunc                  Cast Cast RealDiv Trunc Cast
910b  DivMod float64[4] float64[4]                    Cast@AiCpu Cast@AiCpu RealDiv Cast@AiCpu
950   DivMod float64[4] float64[4]                    RealDiv@AiCpu
950   DivMod int32[4] float32[4] trunc                TruncateDiv
950   DivMod int8[4] int8[] trunc                     BroadcastTo TruncateDiv
950   DivMod int16[4] int16[4] floor                  Cast Cast FloorDiv Cast
910b  DivMod float32[4] 1.5 floor                     Cast@AiCpu FloorDiv@AiCpu Cast@AiCpu
950   DivMod float16[4] 1.5 floor                     Cast FloorDiv Cast
910b  FloorDivide int32[4] 2                          Cast FloorDiv Cast
950   FloorDivide int32[4] 2                          FloorDiv
910b  RemainderTensorTensor int8[4] int32[3,4]        Cast BroadcastTo FloorMod
910b  RemainderTensorTensor float32[4] 2              BroadcastTo FloorMod
950   RemainderTensorTensor float32[4] 2              FloorMod
950   RemainderTensorTensor int32[4] 1.5              Cast@AiCpu BroadcastTo@AiCpu FloorMod@AiCpu Cast
910b  PowTensorScalar float32[4] 2                    Pows
910b  PowTensorScalar float32[4] 1                    -
950   PowTensorScalar float32[4] 1                    Pow
910   PowTensorScalar float32[4] 2                    Square
910b  PowTensorScalar int8[4] 2                       Cast Square Cast
950   PowTensorScalar int8[4] 2                       Pow
910b  PowTensorScalar float16[4] 1.5 out=float32[4]   Cast Pow
910b  PowScalarTensor 1.5 int32[4]                    Pow@AiCpu Cast@AiCpu
950   PowScalarTensor 1 float32[4]                    Fill
910b  Maximum bool[4] bool[4]                         LogicalOr
910b  Maximum float16[4] float32[]                    Cast Maximum Cast
950   Maximum float16[4] float32[]                    Cast Maximum
950   Minimum int32[4] int32[4] out=int8[4]           Cast Cast Minimum
910b  Clamp float16[4] 0 1 out=float32[4]             Cast ClipByValueV2
950   Clamp float16[4] 0 1 out=float32[4]             ClipByValueV2 Cast
910b  Abs complex64[4]                                ComplexAbs
910b  Abs uint8[4]                                    -
910b  Log int32[4]                                    Log@AiCpu
910b  Sqrt int64[4]                                   Cast@AiCpu Sqrt@AiCpu Cast@AiCpu
910b  Rsqrt int32[4] out=float16[4]                   Cast Rsqrt
910b  Sin int32[4] out=float16[4]                     Cast Sin Cast
910b  Floor int32[4,5].T                              Transpose
910b  Sign bool[4]                                    Cast Sign Cast
910b  InplaceRelu uint8[4,5].T                        -
910b  IsFinite int32[4,5].T                           Fill
910b  EqTensor int32[4] 1.5                           Cast@AiCpu Equal@AiCpu
950   EqTensor int32[4] 1.5                           Cast Equal
910b  LtTensor int32[4] 1.5                           Cast Less
910b  LtTensor int32[4] 1                             Cast Less
910b  LeTensor bool[4] bool[4]                        Cast Cast LessEqual
950   LeTensor bool[4] true                           LessEqual
910b  LeTensor complex64[0] complex64[0]              -
910b  GtTensor float32[4] 0.1                         Greater
910b  GtTensor float16[4] 0.1                         Cast@AiCpu Greater@AiCpu
950   GtTensor float16[4,5].T 0.1                     Greater
310p  GeTensor bfloat16[4] float32[4]                 Cast@AiCpu GreaterEqual
910b  LogicalOr float32[4] float32[4]                 Cast Cast LogicalOr
950   LogicalOr float32[4] float32[4]                 LogicalOr
910b  BitwiseAndTensor int32[4] 1                     Cast BitwiseAnd Cast
950   BitwiseAndTensor int32[4] 1                     BitwiseAnd
910b  BitwiseXorTensor bool[4] bool[4]                NotEqual
910b  Addcmul float32[4] float32[4] float32[1]        AxpyV2
910b  Addcmul float32[1] float32[4] float32[4]        Addcmul
910b  SigmoidBackward float16[4] float32[3,4]         BroadcastTo BroadcastTo Cast SigmoidGrad
910b  ThresholdBackward float32[4] float32[4] 1e-9    ReluGrad
910b  ThresholdBackward float32[4] float32[4] 1       ThresholdGradV2D
910b  GeluBackward float32[4] int8[1] out=float16[4]  BroadcastTo Cast Cast GeluGrad Cast
950   GeluBackward float32[4] float32[1]              GeluGrad
950   SiluBackward float16[4] float32[1]              SiluGrad
"""

# chip, call, part of the message
REFUSALS = """
910b  Add int32[4] int32[4] 0.5                        alpha is float64
910b  Sub float32[4] float32[4] out=int32[4]           cannot be cast to int32
950   InplaceDiv int32[4] int32[4]                     Accepted on ascend910
910b  DivMod complex64[4] complex64[4] floor           no complex
910b  DivMod float32[4] float32[4] 3                   mode is 3
950   FloorDivide float32[4] float32[4] out=int32[4]   Accepted on ascend910
910b  RemainderTensorTensor int8[4] uint8[4]           promoted type not implemented for DT_INT16
910b  PowTensorTensor bool[4] bool[4]                  both be bool
950   PowTensorScalar int32[4] -1                      negative
950   PowTensorScalar int8[4] 128                      does not fit int8
950   PowTensorScalar float16[4] 70000.0               does not fit float16
910b  Clamp float32[4]                                 at least one
910b  Abs complex64[4] out=complex64[4]                must be float32
910b  Relu float16[4] out=float32[4]                   must be float16
910b  InplaceExp int64[4]                              DT_INT64
910b  Log complex64[4] out=float32[4]                  cannot be cast
910   EqTensor bfloat16[4] float32[4]                  DT_BFLOAT16
910   EqScalar uint32[4] 1                             no promoted type
950   LtScalar uint16[4] 1.5                           no promoted type
910b  LeTensor complex64[4] complex64[4]               DT_COMPLEX64
910b  Addcmul int8[4] uint8[4] int8[4]                 DT_INT16
910b  Lerps float32[4] float16[4] 0.5                  must have the dtype of self
950   ThresholdBackward int64[4] int64[4] 1            threshold of 0
910b  GeluV2 float32[4] 2                              approximate is 2
910b  GeluBackwardV2 float32[4] float32[4] erf         approximate is 'erf'
910b  SiluBackward float32[4] float32[1]               one shape
910b  SiluBackward float16[4] float32[4]               Accepted on ascend950
910b  Maximum float32[4] float32[3]                    broadcast
"""


def rows(table):
    return [[cell.strip() for cell in line.split("  ") if cell] for line in table.strip().splitlines()]


def kernels(arch, call):
    op, *words = call.split()
    args, kwargs = parse_call(words)
    return " ".join(launched(op, *args, arch=arch, **kwargs)) or "-"


@pytest.mark.parametrize(("arch", "call", "expected"), rows(LAUNCHES))
def test_launches(arch, call, expected):
    assert kernels(arch, call) == expected


@pytest.mark.parametrize(("arch", "call", "message"), rows(REFUSALS))
def test_refusals(arch, call, message):
    with pytest.raises(od.DispatchError, match=message) as caught:
        kernels(arch, call)
    assert caught.value.chip_refuses


def on_both_cores(op, *args, **kwargs):
    """The result, which the two cores must agree on to the bit."""
    result = od.execute(op, *args, **kwargs)
    with generic_kernels():
        assert_same(od.execute(op, *args, **kwargs), result)
    return result


@pytest.mark.parametrize(
    ("op", "mode", "function"),
    [
        ("Div", (), torch.div),
        ("DivMod", ("trunc",), lambda x, y: torch.div(x, y, rounding_mode="trunc")),
        ("FloorDivide", (), torch.floor_divide),
        ("RemainderTensorTensor", (), lambda x, y: torch.remainder(x.double(), y.double()).float()),
    ],
)
def test_division_of_every_pair_of_edges(op, mode, function):
    values = np.concatenate([edge_sample((11,), "float32"), sample((22,))])
    x, y = values[:, None], values[None, :]
    assert_same(on_both_cores(op, x, y, *mode, arch="950"), function(to_torch(x), to_torch(y)))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integer_division_never_traps(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x, y = np.array([low, -7, 7, high, -7, low], dtype), np.array([-1, 0, 0, -2, 2, 3], dtype)
    assert on_both_cores("FloorDivide", x, y).tolist() == [low, 0, 0, high // -2, -4, low // 3]
    assert on_both_cores("DivMod", x, y, "trunc", arch="950").tolist() == [low, 0, 0, -(high // 2), -3, -(-low // 3)]
    assert on_both_cores("RemainderTensorTensor", x, y).tolist() == [0, 0, 0, -1, 1, low % 3]


def test_the_cores_agree_on_arithmetic():
    x, y, z = (sample((999,), seed=seed) for seed in range(3))
    assert_same(on_both_cores("Add", x, y, 0.3), x + np.float32(0.3) * y)
    assert_same(on_both_cores("Rsub", x, y, 0.3), y - np.float32(0.3) * x)
    assert_same(on_both_cores("Addcdiv", x, y, z, 0.3), x + np.float32(0.3) * y / z)
    assert_same(on_both_cores("Lerps", x, y, 1), y)


def test_lower_precision_on_the_chip():
    big, one = np.array([2**24 + 1]), np.array([1])
    for op, args, older, newest in (
        ("DivMod", (big, one, "trunc"), 2**24, 2**24 + 1),
        ("DivMod", (big.astype("f8"), 1.0), 2**24, 2**24 + 1),
        ("Rsub", (np.ones(1, "f4"), 3 + 2j), 2, 2 + 2j),
    ):
        for arch, expected in (("910b", older), ("950", newest)):
            executor = od.prepare(op, *args, arch=arch)
            assert executor.run().tolist() == [expected]
            assert any("the chip computes in" in caveat for caveat in executor.caveats) == (expected == older)


def test_scalars_are_rounded_before_ascend950():
    x = np.array([-60000], "float16")
    assert [od.execute("Add", x, 70000.0, arch=arch).item() for arch in ("910b", "950")] == [np.inf, 10000]


def test_a_number_on_the_left():
    x = sample((9,))
    assert_same(od.execute("Sub", 2, x), 2 - x)
    assert_same(od.execute("Div", 2, x), 2 / x)
    assert_same(od.execute("LtTensor", 2, x), x > 2)


@pytest.mark.parametrize(("op", "dtype"), [("Exp", "float32"), ("Tanh", "float32"), ("Silu", "bfloat16")])
def test_large_inputs_on_any_thread_count(op, dtype, threads):
    x, results = sample((1031, 1033), dtype, -12, 12).T, []
    for count in (1, 3):
        threads(count)
        results.append(od.execute(op, x))
    assert_same(*results)
    exact = getattr(torch.ops.aten, op.lower())(to_torch(x).double()).to(getattr(torch, dtype))
    assert_same(results[0], exact, ulps=2 if dtype == "float32" else 1, floor=0)
