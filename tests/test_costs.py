"""What findings cost, and how reports rank them."""

import copy
from unittest import mock

import pytest
import torch
from helpers import checked

import opdispatch as od
from opdispatch.reports.html import page
from opdispatch.reports.model import merged
from opdispatch.timing.model import TimeModel


def sort_and_transposes(arch, transposes=200, **options):
    with od.check(arch, compute="none", **options) as report:
        torch.npu.set_compile_mode(jit_compile=False)
        torch.empty(8, dtype=torch.int64, device="npu").sort()
        x = torch.empty(4096, 4096, device="npu")
        for _ in range(transposes):
            x.t().abs()
    return report


def of_kind(report, kind):
    return max((finding for finding in report.findings if finding.kind == kind), key=lambda finding: finding.bytes)


def test_large_transposes_come_before_a_tiny_sort_which_is_folded(tmp_path):
    report = sort_and_transposes("910b")
    report.save(tmp_path / "report.json")
    first, *others = od.Report.load(tmp_path / "report.json").findings
    assert (first.kernel, first.count) == ("Transpose", 200)
    assert 0 < of_kind(report, "aicpu").estimate_ns < first.estimate_ns < report.runs[0].estimate_ns
    assert "aicpu" in [finding.kind for finding in others]
    page.save(tmp_path / "page.html", "job", od.Trace(), report)
    for text in (str(report), (tmp_path / "page.html").read_text()):
        assert text.index("% of kernel time") < text.index("Too small to matter")
        assert "estimated kernel time on 910B3" in text
    assert "runs Sort on AiCpu" not in str(report)


def test_a_chip_with_no_measurements_ranks_by_bytes():
    report = sort_and_transposes("910", transposes=2)
    assert {finding.estimate_ns for finding in report.findings} == {None}
    assert "kernel time" not in str(report)
    assert str(report).index("hidden_copy") < str(report).index("aicpu")


def test_a_repeated_call_is_estimated_once_and_counted_each_time():
    def estimates_and_cost(transposes):
        with mock.patch.object(TimeModel, "estimate_ns", autospec=True, side_effect=TimeModel.estimate_ns) as spy:
            report = sort_and_transposes("910b", transposes)
        return spy.call_count, of_kind(report, "hidden_copy").estimate_ns

    calls, once = estimates_and_cost(1)
    assert estimates_and_cost(5) == (calls, 5 * once)


def test_a_host_fallback_counts_its_transfers():
    with od.check("910b") as report:
        torch.ones(1 << 20, device="npu").i0()
    there, back = 8 << 20, 4 << 20  # `out` goes to the host too
    assert of_kind(report, "host_fallback").estimate_ns == pytest.approx(2 * 20e3 + (there + back) / 20, abs=1)


def test_processes_add_up():
    report = sort_and_transposes(None, 1, soc="910B4")
    findings, run = merged("ascend910b", [copy.deepcopy(report), copy.deepcopy(report)])
    assert run.estimate_ns == 2 * report.runs[0].estimate_ns
    assert [x.estimate_ns for x in findings] == [2 * x.estimate_ns for x in report.findings]


def test_the_variant_reaches_the_checked_process(tmp_path):
    script = "import torch\ntorch.empty(4096, 4096, device='npu').t().abs()\n"
    _, saved = checked(tmp_path, script, "--arch", "910B4", "--compute", "none")
    here = of_kind(sort_and_transposes("910b", 1, soc="910B4"), "hidden_copy")
    assert (saved["runs"][0]["soc"], saved["findings"][0]["estimate_ns"]) == ("910B4", here.estimate_ns)
