"""TransData with its physical shapes, and MemSet. The AlexNet and Qwen3 shapes are those of real profiles."""

import pytest

import opdispatch as od
from opdispatch.core.notation import parse_call


def launches(call, arch="910b", **release):
    op, *words = call.split()
    args, kwargs = parse_call(words)
    with od.use_arch(arch, **release):
        return od.prepare(op, *args, **kwargs).launches


def kernels(call, *args, **release):
    return " ".join(launch.kernel for launch in launches(call, *args, **release))


@pytest.mark.parametrize(
    ("call", "arch", "tensors"),
    [
        (
            "Convolution float32[32,3,224,224] float32[64,3,11,11] stride=[4] padding=[2]",
            "910b",
            "float32[32,1,224,224,8]:NC1HWC0 float32[121,4,16,8]:FRACTAL_Z float32[32,8,55,55,8]:NC1HWC0",
        ),
        (
            "Convolution float16[32,64,27,27] float16[192,64,5,5] padding=[2]",
            "910",
            "float16[32,4,27,27,16]:NC1HWC0 float16[100,12,16,16]:FRACTAL_Z float16[32,12,27,27,16]:NC1HWC0",
        ),
        (
            "Convolution float16[1,32,5,5] float16[32,1,3,3] groups=32",
            "910b",
            "float16[1,2,5,5,16]:NC1HWC0 float16[18,1,16,16]:FRACTAL_Z float16[1,2,3,3,16]:NC1HWC0",
        ),
        (
            "Matmul bfloat16[4096,151936].T bfloat16[4096,1024]",
            "910b",
            "bfloat16[9496,256,16,16]:FRACTAL_NZ bfloat16[64,256,16,16]:FRACTAL_NZ bfloat16[64,9496,16,16]:FRACTAL_NZ",
        ),
    ],
)
def test_the_main_kernel_has_physical_shapes(call, arch, tensors):
    *_, main, back = launches(call, arch)
    assert " ".join(map(str, main.inputs + main.outputs)) == tensors
    assert (back.kernel, back.inputs, back.outputs[0].format) == ("TransData", main.outputs, "ND")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("Mm float32[32,1000] float32[1000,4096]", "MemSet MatMulV2"),
        ("Mm float32[32,10] float32[10,40]", "MatMulV2"),
        ("Addmm float32[4096] float32[32,1000] float32[1000,4096]", "MatMulV2"),
        ("Matmul bfloat16[4096,151936] bfloat16[151936,1024]", "MatMulV2"),
        ("NLLLoss float32[2,3] int64[2] float32[3]", "MemSet NLLLoss"),
        ("Nonzero bool[4]", "MemSet NonZero"),
        ("Nonzero int64[4]", "NonZero"),  # on AiCpu
        (
            "Convolution float16[1,4,5,5] float16[4,1,3,3] groups=4",
            "TransData TransData MemSet TransData Conv2D TransData",
        ),
    ],
)
def test_where_memset_runs(call, expected):
    assert kernels(call) == expected and "MemSet" not in kernels(call, "950")
    assert not any(x.hidden or x.nbytes for x in launches(call) if x.kernel == "MemSet")


def test_what_only_older_profiles_show_is_in_their_releases():
    pool = "MaxPool2dWithMask float32[32,64,55,55] [3,3] [2,2]"
    assert kernels(pool) == "MaxPool3DWithArgmaxV2"
    assert kernels(pool, cann="8.0.0") == "TransData MaxPoolWithArgmaxV1 TransData"
    assert launches(pool, cann="8.0.0")[0].outputs[0].shape == (32, 4, 55, 55, 16)
    embedding = "EmbeddingDenseBackward bfloat16[1,4096,1024] int64[1,4096] 151936"
    assert kernels(embedding, cann="8.3.RC1") == "Cast Cast Sort MemSet EmbeddingDenseGradV2 Cast"
