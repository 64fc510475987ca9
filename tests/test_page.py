"""The page stands alone: what was checked, how far it got, and the terminal's figures."""

from collections import Counter
from pathlib import Path

import pytest
from helpers import checked
from pages import HOSTILE, column, finding, finished, saved, texts

import opdispatch as od
from opdispatch.reports.model import Gap, Place, Uncaught

LINE = f"x.sort()\t# 排序\u3000a\u00a0b  {HOSTILE}"
SCRIPT = f"""import sys, torch
torch.npu.set_compile_mode(jit_compile=False)
sys.excepthook = lambda *_: None
x = torch.ones(512, 512, dtype=torch.int64).npu()
for _ in range(3):
    {LINE}
x.sort()
torch.ones(2, dtype=torch.bfloat16).npu().neg()
raise ValueError({HOSTILE!r} + "\\n第二行")
"""


@pytest.fixture(scope="module")
def check(browser, tmp_path_factory):
    """The page, the terminal's text and the JSON of one real check."""
    folder = tmp_path_factory.mktemp("check")
    options = ["--arch", "310p", "--arch", "910b", "--html", "report.html"]
    done, report = checked(folder, SCRIPT, *options, script_arguments=["<b>训练</b>"])
    return folder / "report.html", " ".join(done.stdout.split()), report


def test_it_says_what_was_checked_and_shows_the_exception(visit, check):
    path, _, report = check
    tab = visit(path)
    assert tab.inner_text("h1") == "script.py '<b>训练</b>'"
    assert texts(tab, ".card h2") == ["ascend310p", "ascend910b"]
    assert texts(tab, ".verdict") == ["would be refused", "script failed"]
    for card, run in zip(texts(tab, ".card"), report["runs"], strict=True):
        assert f"torch_npu {run['release']} and CANN {run['cann']}" in card
        assert f"Ended early, after {sum(run['calls'].values())} calls" in card
    assert tab.inner_text(".raised") == f"ValueError: {HOSTILE}\n第二行"
    assert texts(tab, ".exception .place") == ["script.py:9"]
    tab.click(".exception summary")
    assert tab.inner_text(".exception details pre").startswith("Traceback (most recent call last):\n  File")


def test_its_figures_are_the_terminals_and_the_files(visit, check):
    path, terminal, report = check
    tab = visit(path, "chip=ascend910b")
    lines = texts(tab, ".tally, .cost, .warning, #figures p:not(:last-of-type)")
    assert any("of kernel time" in line for line in lines)
    assert [line for line in lines if line not in terminal] == []
    kinds = Counter(each["kind"] for each in report["findings"] if each["arch"] == "ascend910b")
    assert {f"{kind} {count}" for kind, count in kinds.items()} <= set(texts(tab, ".toggle"))
    assert tab.inner_text("#finding-count") == f"{kinds.total()} of {len(report['findings'])} findings"


def test_a_finding_has_its_line_as_written_and_only_its_own_launches(visit, check):
    tab = visit(check[0], "chip=ascend910b&kind=aicpu")
    looped, single = tab.locator(".finding").filter(visible=True).all()
    assert looped.locator("pre").inner_text() == LINE and "float32" in looped.locator(".fix").inner_text()
    for entry, count in ((looped, "3"), (single, "1")):
        entry.locator(".actions a").click()
        assert [column(tab, name) for name in ("chip", "kernel", "count")] == [["ascend910b"], ["Sort"], [count]]


def test_only_a_whole_run_is_green(visit, tmp_path):
    tab = visit(saved(tmp_path))
    assert texts(tab, ".fine .verdict") == ["would run"] and tab.inner_text("#no-findings") == "No findings."
    tab = visit(saved(tmp_path, [finding("hidden_copy", "Abs", "a.py", 1, new=False)]))
    assert tab.inner_text("#no-findings") == "No new findings."
    tab = visit(saved(tmp_path, runs=[finished(used_device=False)]))
    assert texts(tab, ".fine") == [] and tab.inner_text("#no-findings") == "Nothing was checked."
    runs = [finished(outcome=outcome) for outcome in ("steps", "timeout", "interrupted", "failed")]
    tab = visit(saved(tmp_path, runs=[*runs, finished(calls={}), finished(gaps=[Gap("lost")])]))
    assert len(texts(tab, ".card:not(.fine)")) == 6 and "not the whole job" in tab.inner_text("#no-findings")


def test_a_launchers_exception_is_folded_under_its_cause(visit, tmp_path):
    cause, launchers = Uncaught("KeyError: 1", Place("a.py", 6, "f()")), Uncaught("ChildFailedError")
    runs = [finished(outcome="failed", exceptions=[cause, launchers])]
    tab = visit(saved(tmp_path, runs=runs))
    assert texts(tab, ".raised") == ["KeyError: 1"]
    tab.click(".aftermath summary")
    assert texts(tab, ".raised") == ["KeyError: 1", "ChildFailedError"]
    runs = [finished(outcome="failed", exceptions=[launchers])]
    assert texts(visit(saved(tmp_path, runs=runs)), ".raised") == ["ChildFailedError"]


def test_a_line_that_was_cut_says_so(visit, tmp_path):
    tab = visit(saved(tmp_path, [finding("refused", "Abs", "a.py", size, source="x" * size) for size in (399, 400)]))
    assert texts(tab, ".finding:has-text('only the first 400') .place") == ["a.py:400"]


def test_a_stored_report_makes_a_page(visit, tmp_path):
    stored = Path(__file__).parent / "stored" / "1"
    report, trace = od.Report.load(stored / "report.json"), od.Trace.load(stored / "trace.json")
    tab = visit(saved(tmp_path, report.findings, report.runs, trace.launches))
    assert tab.inner_text("#finding-count") == f"{len(report.findings)} findings"
    assert texts(tab, ".fix")[0] == "Fix: use float32 in place of float64" and "None" not in tab.inner_text("main")
