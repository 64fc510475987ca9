"""Files as each released format wrote them. They are never edited, and must always open whole."""

import dataclasses
import json
from pathlib import Path

import pytest

import opdispatch as od

pytestmark = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda path: path.name
)


def test_trace(folder, tmp_path):
    od.Trace.load(folder / "trace.json").save(tmp_path / "again.json")
    stored, again = (
        json.loads(path.read_text())["launches"] for path in (folder / "trace.json", tmp_path / "again.json")
    )
    assert all(old.items() <= new.items() for old, new in zip(stored, again, strict=True))


def test_report(folder):
    stored, report = json.loads((folder / "report.json").read_text()), od.Report.load(folder / "report.json")
    for old, new in zip(stored["findings"] + stored["runs"], report.findings + report.runs, strict=True):
        assert old.items() <= dataclasses.asdict(new).items()


def test_overlay(folder):
    od.load_registry(folder / "overlay.yaml")
    assert od.supported_dtypes("Mul", "lab")["int64"] == "AiCpu"


def test_an_overlay_of_every_option(folder):
    od.load_registry(folder / "every_option.yaml")
    assert od.prepare("Muls", od.TensorSpec([4], "float32"), 2.0).launches[0].kernel == "Muls"
