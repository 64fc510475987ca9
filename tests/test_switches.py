"""The settings of torch.npu that change a verdict. Each is turned in mid-check, between two calls that are alike."""

import os
import subprocess
import sys

import pytest

import opdispatch as od

torch = pytest.importorskip("torch")
F = torch.nn.functional


@pytest.fixture(autouse=True)
def _restored():
    from opdispatch.npu import state, switches

    holders = (switches.conv, switches.matmul, switches.compatibility, state.device.config)
    before = [dict(vars(holder)) for holder in holders]
    yield
    for holder, values in zip(holders, before, strict=True):
        vars(holder).update(values)


def ones(*shape):
    return torch.ones(*shape).npu()


def multiply():
    return ones(2, 3) @ ones(3, 4)


def convolve():
    return F.conv2d(ones(1, 2, 5, 5), ones(3, 2, 3, 3))


def ops_of(code):
    with od.trace() as trace:
        code()
    return {launch.op for launch in trace.launches}


def said(report):
    """Of cube precision, the findings and the caveats."""
    findings = [finding.message for finding in report.findings if finding.kind in ("precision", "refused")]
    return findings, [caveat.text for caveat in report.runs[0].caveats if "cube_math_type" in caveat.text]


@pytest.mark.parametrize(
    ("arch", "code", "finding", "caveat"),
    [
        ("910", multiply, "float16 on ascend910 with cube_math_type 2", None),
        ("310p", convolve, "float16 on ascend310p with cube_math_type 1", None),
        ("310b", multiply, "float16 on ascend310b with cube_math_type 0", None),
        ("310b", convolve, None, "HF32 mode on ascend310b with cube_math_type 3"),
        ("910b", multiply, None, None),
        ("910b", convolve, None, "HF32 mode on ascend910b with cube_math_type 3"),
        ("950", convolve, None, "HF32 mode on ascend950 with cube_math_type 3"),
    ],
)
def test_the_mode_that_torch_npu_passes(arch, code, finding, caveat):
    with od.check(arch) as report:
        torch.npu.config.allow_internal_format = False
        code()
    for texts, wanted in zip(said(report), (finding, caveat), strict=True):
        assert [wanted in text for text in texts] == ([True] if wanted else [])


def test_allow_hf32():
    with od.check("910b") as report:
        torch.npu.conv.allow_hf32 = False
        multiply(), convolve()
        assert said(report) == ([], [])
        torch.npu.matmul.allow_hf32 = True
        multiply(), convolve()
        assert report.runs[0].caveats[0].ops == ["Matmul"]
        torch.npu.conv.allow_hf32 = True
        convolve()
        assert report.runs[0].caveats[0].ops == ["Convolution", "Matmul"]
    assert not said(report)[0]


def test_cube_math_type_overrides_the_mode_of_matmul_alone():
    with od.check("310p") as report:
        torch.npu.config.allow_internal_format = False
        multiply()
        torch.npu.matmul.cube_math_type = torch.npu.CubeMathType.KEEP_DTYPE
        multiply(), convolve()
        torch.npu.matmul.cube_math_type = 4
        multiply()
        with pytest.raises(ValueError, match="CubeMathType"):
            torch.npu.matmul.cube_math_type = 9
    assert [finding.op for finding in report.findings if finding.kind == "refused"] == ["Matmul"]
    assert "cube_math_type 4" in said(report)[1][0]


@pytest.mark.parametrize("mode", range(4))
def test_310b_multiplies_in_float16_in_every_mode(mode):
    matrix = od.TensorSpec([4, 4], "float32")
    assert any("in float16" in text for text in od.prepare("Mm", matrix, matrix, mode, arch="310b").caveats)


@pytest.mark.parametrize(
    ("code", "usual", "compatible"),
    [
        (lambda: F.gelu(ones(2)), "Gelu", "GeluV2"),
        (lambda: F.gelu(ones(2).requires_grad_()).backward(ones(2)), "GeluBackward", "GeluBackwardV2"),
        (lambda: F.layer_norm(ones(2, 4), [4]), "LayerNorm", "FastLayerNorm"),
        (lambda: F.max_pool2d(ones(1, 1, 4, 4), 2), "MaxPool2dWithMask", "MaxPool2dWithIndices"),
        (lambda: F.scaled_dot_product_attention(*[ones(1, 1, 2, 260)] * 3), "FlashAttentionScore", "Softmax"),
    ],
)
def test_the_compatibility_switch_selects_other_ops(code, usual, compatible):
    with od.check("910b") as report:
        assert not torch.npu.are_compatible_impl_enabled()
        assert ops_of(code) & {usual, compatible} == {usual}
        torch.npu.use_compatible_impl(True)
        assert torch.npu.are_compatible_impl_enabled()
        assert ops_of(code) & {usual, compatible} == {compatible}
    assert "first call" in report.runs[0].caveats[0].text


def test_with_the_switch_indices_are_int32_and_950_keeps_its_layer_norm():
    with od.check("910b") as report, od.trace() as trace:
        torch.npu.use_compatible_impl(True)
        F.max_pool2d(ones(1, 1, 4, 4), 2, return_indices=True)
    assert trace.launches[-1].outputs[-1].dtype == "int32"
    assert "are int32" in report.findings[0].message
    with od.check("950"):
        assert ops_of(lambda: F.layer_norm(ones(2, 4), [4])) == {"LayerNorm"}


@pytest.mark.parametrize(
    "leave_aclop",
    [lambda: torch.npu.use_compatible_impl(True), lambda: setattr(torch.npu.config, "allow_internal_format", False)],
)
def test_convolution_leaves_the_aclop_path(leave_aclop):
    with od.check("310b") as report:
        convolve()
        leave_aclop()
        convolve()
    assert [finding.count for finding in report.findings if "aclop" in finding.message] == [1]


def test_the_variable_clears_the_gelu_finding_and_decomposes_matmul():
    code = """
import torch, opdispatch as od
with od.check("910b") as report, od.trace() as trace:
    assert torch.npu.are_compatible_impl_enabled()
    x = torch.ones(2, 2).npu()
    torch.nn.functional.gelu(x @ x, approximate="tanh")
assert not report.findings
assert [launch.op for launch in trace.launches] == ["Mm", "GeluV2"]
"""
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | {"TORCH_NPU_USE_COMPATIBLE_IMPL": "1"})
