"""The HTML report, in a real browser."""

import shutil

import pytest
from helpers import checked, cli

import opdispatch as od

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
HOSTILE = "</script><img src=x onerror=window.hit=1>"
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")


@pytest.fixture
def open_page():
    from playwright.sync_api import sync_playwright

    problems = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(viewport={"width": 380, "height": 700})
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))
        yield lambda path: page.goto(path.as_uri()) and page
        assert page.evaluate("[document.documentElement.scrollWidth, document.images.length]") == [380, 0]
    assert not problems


def column(page, number):
    return page.locator(f"#launches tbody td:nth-child({number})").all_text_contents()


def test_the_table_sorts_filters_and_follows_the_timeline(tmp_path, open_page):
    kinds = [("Mul", "AiCore"), ("Sort", "AiCpu"), (HOSTILE, "AiCore")]
    launches = [
        od.Launch("Op", *kinds[at % 3], arch="ascend910b", start_ns=10 * at, duration_ns=1 + at % 3)
        for at in range(3000)
    ]
    od.Trace(launches).save(tmp_path / "run.json")
    cli("trace", "export", tmp_path / "run.json", "--format", "html", "-o", tmp_path / "run.html")
    page = open_page(tmp_path / "run.html")
    assert "1,000 launches on AiCpu" in page.inner_text(".card") and column(page, 3) == [HOSTILE, "Sort", "Mul"]
    page.click("th:has-text('host time')")
    assert column(page, 3) == ["Mul", "Sort", HOSTILE]
    page.fill("#filter", "aicpu")
    page.select_option("#mode", "each")
    assert column(page, 1)[:2] == ["2", "5"] and page.inner_text("#shown").startswith("100 of 1,000")
    timeline = page.locator("#timeline")
    timeline.drag_to(timeline, source_position={"x": 174, "y": 30}, target_position={"x": 300, "y": 30})
    assert 1400 < int(column(page, 1)[0]) < 1600


def test_the_report_of_a_check(tmp_path, open_page):
    line = f"torch.ones(2, dtype=torch.bfloat16).npu().neg()  # {HOSTILE}"
    checked(tmp_path, f"import torch\n{line}\n", "--arch", "310p", "--arch", "950", "--html", "report.html")
    page = open_page(tmp_path / "report.html")
    assert page.locator(".card strong").all_text_contents() == ["would be refused", "would run"]
    assert page.inner_text(".finding.refused pre") == line and column(page, 3) == ["Neg"]
