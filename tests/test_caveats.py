"""A report says what its verdict does not know."""

import pytest

import opdispatch as od
from opdispatch.reports.caveats import MOST_KEPT, Caveat, folded
from opdispatch.reports.html import page
from opdispatch.reports.model import Report, Run, merged

torch = pytest.importorskip("torch")


def test_distinct_calls_are_counted_and_every_form_shows_them(tmp_path):
    with od.check("310p") as report:
        for rows in (2, 2, 2, 3):
            x = torch.ones(rows, 4).npu()
            torch.nn.functional.layer_norm(x, [4])
    *_, first, second = report.runs[0].caveats
    assert (first.stake, "private formats" in first.text) == ("refusal", True)
    assert (second.stake, second.ops, second.count) == ("launches", ["LayerNorm"], 2)
    assert "could change a refusal: private formats" in str(report)
    assert "Lesser caveats: 1" in str(report)
    report.save(tmp_path / "report.json")
    assert Report.load(tmp_path / "report.json").runs[0].caveats == report.runs[0].caveats
    page.save(tmp_path / "page.html", "title", od.Trace(), report)
    assert second.text in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_processes_are_merged():
    parts = [Report([], [Run("a", caveats=[Caveat("same", "core", [op], 2)])]) for op in ("Mul", "Add")]
    _, run = merged("a", parts)
    assert run.caveats == [Caveat("same", "core", ["Add", "Mul"], 4)]


def test_the_weightiest_outlast_the_limit():
    light = [Caveat(str(number), count=9) for number in range(MOST_KEPT)]
    kept = folded([*light, Caveat("slow", "core"), Caveat("fatal", "refusal")])
    assert len(kept) == MOST_KEPT
    assert [caveat.text for caveat in kept[:2]] == ["fatal", "slow"]
