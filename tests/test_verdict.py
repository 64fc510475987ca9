"""Verdicts and ranking follow from fields, whatever the messages say."""

from dataclasses import replace
from pathlib import Path

import pytest

import opdispatch as od
from opdispatch.reports.entries import entries
from opdispatch.reports.model import KINDS, Gap, Run, mark_known, merged
from opdispatch.reports.verdict import Verdict, exit_status

ARCH = "ascend910b"
RUN = Run(ARCH, used_device=True)


def finding(kind, message="a message", **fields):
    return od.Finding(kind, ARCH, None, None, None, 1, "script.py", 1, message, **fields)


@pytest.mark.parametrize(
    ("kinds", "run", "text", "tone", "status"),
    [
        ("", RUN, "would run", "fine", 0),
        ("hidden_copy precision", RUN, "would run", "fine", 0),
        ("aicpu host_fallback", RUN, "would run, with slow fallbacks", "slow", 0),
        ("not_modelled porting", RUN, "would run once ported, as far as is modelled", "slow", 0),
        ("", replace(RUN, calls={"not_modelled": 1}), "would run, as far as is modelled", "slow", 0),
        ("refused aicpu", RUN, "would be refused", "refused", 1),
        ("refused", replace(RUN, outcome="failed"), "would be refused", "refused", 3),
        ("aicpu", replace(RUN, outcome="failed"), "script failed", "refused", 3),
        ("", replace(RUN, outcome="interrupted"), "interrupted", "refused", 3),
        ("", Run(ARCH), "never used the device", "refused", 4),
        ("aicpu", replace(RUN, gaps=[Gap("lost")]), "not fully checked", "refused", 4),
        ("refused", replace(RUN, gaps=[Gap("lost")]), "would be refused", "refused", 1),
        ("", replace(RUN, outcome="timeout"), "timed out, with no refusal so far", "slow", 0),
    ],
)
def test_wording_colour_and_status(kinds, run, text, tone, status):
    verdict = Verdict.of([finding(kind) for kind in kinds.split()], run)
    assert (verdict.text, verdict.tone, verdict.exit_status(["refused"])) == (text, tone, status)


def test_the_status_counts_new_findings_and_the_worst_run():
    assert exit_status(od.Report([finding("refused", new=False)], [RUN]), KINDS) == 0
    assert exit_status(od.Report([finding("aicpu")], [Run("ascend950"), RUN]), ["aicpu"]) == 1
    assert exit_status(od.Report([finding("refused")], [RUN, Run("ascend950", "failed")]), KINDS) == 3
    assert exit_status(od.Report([], [RUN, Run("ascend950")]), KINDS) == 4
    assert exit_status(od.Report([], [RUN, Run("ascend950")]), []) == 0


def test_a_code_ranks_a_finding_and_keeps_it_apart():
    findings = [
        finding("porting", "this only mentions jit_compile"),
        finding("refused"),
        finding("porting", "reworded", code="jit_compile"),
    ]
    findings, _ = merged(ARCH, [od.Report(findings)])
    assert [entry.message for entry in entries(findings, RUN)] == ["reworded", "a message", findings[0].message]


def test_a_baseline_without_codes_matches():
    baseline = od.Report.load(Path(__file__).with_name("stored") / "1" / "report.json")
    assert {each.code for each in baseline.findings} == {None}
    report = od.Report([replace(each, code="jit_compile", message="reworded") for each in baseline.findings])
    mark_known(report, baseline)
    assert {each.new for each in report.findings} == {False}
