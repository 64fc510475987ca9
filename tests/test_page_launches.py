"""The page's timeline and table of launches."""

import random
import re

import pytest
from helpers import cli
from pages import CHIP, HOSTILE, OTHER_CHIP, column, state_of, texts

import opdispatch as od
from opdispatch.output.text import estimate_text, size_text, time_text

CHIP_EPOCH = 1_700_000_000_000_000_001  # past what a float holds
PAINTED = """(canvas) => {
  const row = canvas.getContext("2d").getImageData(0, 1, canvas.width, 1).data;
  return row.filter((value, at) => at % 4 === 3 && value).length / canvas.width;
}"""


def exported(folder, launches, clock="host"):
    od.Trace(launches, clock).save(folder / "run.json")
    assert cli("trace", "export", folder / "run.json", "--format", "html", "-o", folder / "run.html")[0] == 0
    return folder / "run.html"


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    """The first half is of device 0, and the second of device 1."""
    kinds = [("Mul", "AiCore"), ("MatMul", "AiCpu"), (HOSTILE, "AiCore")]
    tensors = (od.TensorSpec((5, 64), "float32"),)
    launches = [
        od.Launch(
            "Op",
            *kinds[at % 3],
            tensors,
            arch=CHIP,
            hidden=at % 3 == 2,
            start_ns=CHIP_EPOCH + 10_000 * at,
            duration_ns=1250 * (1 + at % 3),
            attributes=(("mode", HOSTILE),),
            device=at // 1500,
            step=at % 2,
            estimate_ns=25,
            soc="910B3",
        )
        for at in range(3000)
    ]
    return exported(tmp_path_factory.mktemp("profile"), launches, "chip")


def test_a_profile_has_the_terminals_figures(visit, profile):
    tab = visit(profile, f"launch-chip={CHIP}, device 1")
    terminal = " ".join(cli("trace", "show", profile.with_suffix(".json"))[1].split())
    assert texts(tab, ".headline") == ["1,500 launches, 1.8 MiB, 3.8 ms of chip time."] * 2
    whole = ["Added up: 3,000 launches, 3.7 MiB, 7.5 ms of chip time.", "The launches are of 2 steps (0, 1)."]
    assert texts(tab, ".whole") == whole
    for line in [*texts(tab, ".card p"), *texts(tab, "#launches > p")]:
        assert line.removesuffix(".") in terminal
    assert "recorded on a real chip" in tab.inner_text("#launches") and "estimated kernel" in tab.inner_text(".card")
    rows = zip(*(column(tab, name) for name in ("count", "bytes", "hiddenShare", "time", "estimate")), strict=True)
    figures = [" ".join(filter(None, row)) for row in rows]
    assert len(figures) == 3 and all(row in terminal for row in figures)


def test_the_script_writes_figures_as_the_terminal_does(visit, profile):
    seeded = random.Random(0)
    numbers = [0, 999, 1150, 1250, 1280, 1350, 1750, 999_950, 10**6, 1250 * 10**6, 1 << 48]
    numbers += [seeded.randrange(2000) * 5 * 10 ** seeded.randrange(9) for _ in range(1000)]
    written = visit(profile).evaluate("(all) => all.map((n) => [sizeText(n), timeText(n), estimateText(n)])", numbers)
    assert written == [[size_text(number), time_text(number), estimate_text(number)] for number in numbers]


def test_the_table_sorts_and_filters(visit, profile):
    tab = visit(profile)
    tab.select_option("[name=launch-chip]", f"{CHIP}, device 0")
    assert column(tab, "kernel") == [HOSTILE, "MatMul", "Mul"]
    tab.press("th button:has-text('chip time')", "Enter")
    assert column(tab, "kernel") == ["Mul", "MatMul", HOSTILE]
    assert texts(tab, "[aria-sort=ascending] :focus") == ["chip time"]
    tab.fill("[name=launch]", "mul")
    assert column(tab, "kernel") == ["Mul"] and tab.inner_text("#launch-count") == "500 of 3,000 launches"
    tab.check("[name=launch-parts]")
    assert column(tab, "kernel") == ["Mul", "MatMul"]
    tab.select_option("[name=core]", "AiCpu")
    tab.select_option("[name=rows]", "each")
    tab.reload()
    assert column(tab, "number")[:2] == ["2", "5"] and column(tab, "tensors")[0] == f"float32[5,64] mode={HOSTILE}"
    tab.click("#more-rows")
    assert tab.inner_text("#row-count") == "250 of 500 rows"
    tab.click("#clear-launches")
    assert tab.inner_text("#launch-count") == "3,000 launches"


def test_the_timeline_has_lanes_by_device_and_core_and_zooms(visit, profile):
    tab = visit(profile, "rows=each")
    assert texts(tab, "#lanes h4") == [f"{CHIP}, device 0", f"{CHIP}, device 1"]
    assert texts(tab, ".lane b") == ["AiCore", "AiCore, hidden copies", "AiCpu"] * 2
    assert texts(tab, ".lane .count")[2] == "500 launches, 1.2 ms"
    lane = tab.locator("canvas").last
    assert lane.evaluate(PAINTED) == pytest.approx(0.5, abs=0.02)
    width = lane.bounding_box()["width"]
    lane.drag_to(lane, source_position={"x": 0.6 * width, "y": 9}, target_position={"x": 0.7 * width, "y": 9})
    assert int(column(tab, "number")[0]) == pytest.approx(1800, abs=20)
    assert texts(tab, ".lane .count")[0] == "0 launches"
    lane.click()
    assert re.match(r"#19\d\d · Op · MatMul · 2.5 us", tab.inner_text("#pointed"))
    tab.go_back()
    for button, first in {"in": 750, "later": 1500, "earlier": 750, "out": 1}.items():
        tab.press(f"[data-zoom={button}]", "Enter")
        assert int(column(tab, "number")[0]) == pytest.approx(first, abs=2)


def test_from_a_finding_to_its_launches_and_back(visit, sample_page):
    tab = visit(sample_page, "launch=Neg")
    tab.locator(".finding", has_text="train.py:31").get_by_text("Show its 3 launches").press("Enter")
    assert tab.inner_text("#launch-count") == "3 of 29 launches" and column(tab, "chip") == [CHIP]
    assert 0 <= tab.locator("#launches:focus").bounding_box()["y"] < 100
    tab.go_back()
    assert texts(tab, ":focus h3") == ["aicpu train.py:31"] and tab.input_value("[name=launch]") == "Neg"
    tab.go_forward()
    tab.click("#of-finding a")
    assert texts(tab, ":focus h3") == ["aicpu train.py:31"]


def test_a_launch_leads_to_its_finding_though_that_is_filtered_out_and_folded(visit, sample_page):
    tab = visit(sample_page, f"chip={OTHER_CHIP}&launch=Tiny")
    tab.click("#launch-table a")
    assert texts(tab, ":focus h3") == ["aicpu train.py:40"] and "chip=" not in state_of(tab)


def test_traces_without_times_or_launches(visit, tmp_path):
    tab = visit(exported(tmp_path, [od.Launch(None, "Abs", None, estimate_ns=2000, soc="910B3")] * 4))
    assert "No times were recorded" in tab.inner_text("#launches") and column(tab, "estimate") == ["8 us"]
    assert texts(tab, ".lane b") == ["core not known"] and tab.locator("canvas").evaluate(PAINTED) > 0.9
    assert texts(visit(exported(tmp_path, [])), ".card:not(.fine)") == ["This trace has no launches."]
