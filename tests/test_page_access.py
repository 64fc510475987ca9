"""The page by keyboard, on a phone, in the dark and under axe-core."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from pages import HOSTILE, finding, finished, saved, state_of, texts

from opdispatch.reports.model import KINDS, Place, Uncaught

CONTROLS = "a, button, select, summary, input:not([type=hidden])"
FOCUSED = """(all) => {
  const style = getComputedStyle(document.activeElement);
  return [all.indexOf(document.activeElement), style.outlineStyle, style.outlineWidth];
}"""


def violations(tab):
    """Of any impact, with every fold open."""
    tab.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
    found = Axe().run(tab).response["violations"]
    return [(each["id"], each["nodes"][0]["html"], each["nodes"][0]["failureSummary"]) for each in found]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_no_fault_in_a_report(visit, sample_page, scheme):
    tab = visit(sample_page, "of=1&rows=each")
    tab.emulate_media(color_scheme=scheme)
    assert violations(tab) == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_no_fault_in_any_kind_or_verdict(visit, tmp_path, scheme):
    error = Uncaught(HOSTILE, Place("folder/" * 30, 1, "x" * 400), HOSTILE * 9)
    runs = [finished(), finished("a", outcome="failed", exceptions=[error]), finished("b", outcome="steps")]
    runs += [finished("c"), finished("d", outcome="timeout")]
    tab = visit(saved(tmp_path, [finding(kind, "Op" * 50, "long_name" * 20, 1) for kind in KINDS], runs))
    tab.emulate_media(color_scheme=scheme)
    assert violations(tab) == []
    assert sorted(texts(tab, "h3 .kind")) == sorted(KINDS)
    signs = tab.locator(".verdict").evaluate_all("(all) => all.map((x) => getComputedStyle(x, '::before').content)")
    assert len(set(signs)) == 4  # one for each colour


def test_tab_reaches_every_control_and_the_focus_shows(visit, sample_page):
    tab = visit(sample_page)
    controls = tab.locator(CONTROLS).filter(visible=True)
    handle = tab.evaluate_handle("(all) => all", controls.element_handles())
    assert controls.count() > 35
    for position in range(controls.count()):
        tab.keyboard.press("Tab")
        assert handle.evaluate(FOCUSED) == [position, "solid", "3px"]


def test_findings_are_filtered_and_sorted_by_keyboard(visit, sample_page):
    tab = visit(sample_page)
    tab.press("[name=sort]", "ArrowDown")
    for key in ("Tab", "Tab", "Space"):
        tab.keyboard.press(key)
    assert state_of(tab) == "sort=count&kind=aicpu" and texts(tab, "h3 .place")[1] == "train.py:100"
    tab.press("#clear-findings", "Enter")
    assert state_of(tab) == "sort=count" and texts(tab, ":focus") == ["Clear filters"]
