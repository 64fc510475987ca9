"""A strict check raises and warns as torch_npu would."""

import json
import warnings

import pytest
from helpers import checked, cli, python

import opdispatch as od

torch = pytest.importorskip("torch")


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype).to("npu")


def refused(report):
    return [finding for finding in report.findings if finding.kind == "refused"]


def test_each_refusal_raises_in_the_form_of_the_chip_and_is_counted():
    with od.check("910b", strict=True) as report:
        x, out = ones(2, 2, dtype=torch.float64), ones(2, 2, dtype=torch.float64)
        for _ in range(3):
            with pytest.raises(RuntimeError) as raised:
                torch.mm(x, x, out=out)
        assert out.tolist() == [[1, 1], [1, 1]]
    assert str(raised.value) == (
        "mm:opdispatch:0 NPU function error: call aclnnMm failed, error code is 161002 AclNN_Parameter_Error(EZ1001): "
        "self not implemented for DT_DOUBLE, should be in dtype support list [DT_FLOAT16,DT_BFLOAT16,DT_FLOAT,]"
    )
    assert [finding.count for finding in refused(report)] == [3]


def test_a_refusal_in_a_backward_pass_leaves_no_gradient(tmp_path):
    (tmp_path / "o.yaml").write_text("ops: {TanhBackward: {accepts: {grad_output: -float32}}}")
    od.load_registry(tmp_path / "o.yaml")
    with od.check("910b", strict=True) as report:
        x = ones(2).requires_grad_()
        with pytest.raises(RuntimeError, match=r"call aclnnTanhBackward failed.*DT_FLOAT,"):
            x.tanh().sum().backward()
        assert x.grad is None
    assert [finding.backward for finding in refused(report)] == [True]


def test_a_function_of_torch_npu_raises():
    with od.check("910b", strict=True):
        import torch_npu

        x = ones(2, 4, dtype=torch.float64)
        with pytest.raises(RuntimeError, match=r"call aclnnRmsNorm failed.*DT_DOUBLE"):
            torch_npu.npu_rms_norm(x, x[0])


def test_a_refusal_of_torch_npu_itself_names_no_aclnn_call():
    with od.check("910b", strict=True), pytest.raises(RuntimeError, match="to be on the same device") as raised:
        ones(2) * torch.ones(2)
    assert "aclnn" not in str(raised.value)


def test_a_refusal_with_the_error_of_pytorch_is_a_finding_too():
    with od.check("910b", strict=True) as report, pytest.raises(RuntimeError, match=r"^Dimension out of range"):
        ones(2).sum(3)
    assert len(refused(report)) == 1


def test_a_script_can_halve_its_batch_until_it_fits():
    def largest(x, rows):
        try:
            return len(x.repeat(rows, 1))
        except torch.OutOfMemoryError as error:
            assert str(error).startswith("NPU out of memory. Tried to allocate")
            return largest(x, rows // 2)

    with od.check("910b", strict=True, memory="48MiB") as report:
        assert largest(ones(1, 1 << 20), 32) == 8
    assert sum(finding.count for finding in refused(report)) == 2


@pytest.mark.parametrize("strict", [True, False])
def test_a_host_fallback_warns_only_in_a_strict_check(strict):
    with od.check("910b", strict=strict), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ones(2).lgamma()
    words = "is not currently supported on the NPU backend and will fall back to run on the CPU"
    assert [each.filename for each in caught if words in str(each.message)] == ([__file__] if strict else [])


def test_the_flag_reaches_a_child_whose_except_is_taken(tmp_path):
    (tmp_path / "child.py").write_text(
        "import torch\nx = torch.ones(2, 2, dtype=torch.int16).npu()\n"
        "try:\n    x.softmax(0)\nexcept RuntimeError as error:\n    print('caught', error)\n"
    )
    done, report = checked(tmp_path, "import subprocess, sys\nsubprocess.run([sys.executable, 'child.py'])", "--strict")
    assert done.returncode == 1 and "caught" in done.stdout and "call aclnnSoftmax failed" in done.stdout
    assert [finding["op"] for finding in report["findings"] if finding["kind"] == "refused"] == ["Softmax"]


def test_under_pytest_a_test_may_expect_the_error(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest, torch\n"
        "def test_uncaught():\n    torch.ones(2, dtype=torch.int16).npu().softmax(0)\n"
        "def test_caught():\n    with pytest.raises(RuntimeError, match='DT_INT16'):\n        test_uncaught()\n"
    )
    done = python("-m", "pytest", "--ascend=910b", "--ascend-strict", "-q", cwd=tmp_path)
    assert "1 failed, 1 passed" in done.stdout and "FAILED test_it.py::test_uncaught" in done.stdout


def test_why_reads_the_error(tmp_path):
    with od.check("910b", strict=True), pytest.raises(RuntimeError) as raised:
        ones(2, dtype=torch.int16).softmax(0)
    (tmp_path / "log").write_text(f"RuntimeError: {raised.value}\n")
    (cause,) = json.loads(cli("why", tmp_path / "log", "--arch", "910b", "--json")[1])["causes"]
    assert (cause["op"], cause["dtype"], cause["status"]) == ("Softmax", "int16", 161002)
