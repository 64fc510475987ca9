import json

import pytest
from helpers import sample

import opdispatch as od


@pytest.fixture
def trace():
    with od.trace() as recorded:
        od.execute("Mul", sample((3, 4), "float16").T, sample((4, 3), "float64"))
    return recorded


def test_a_saved_trace_loads_whole(trace, tmp_path):
    trace.save(tmp_path / "run.json")
    assert od.Trace.load(tmp_path / "run.json").launches == trace.launches
    saved = json.loads((tmp_path / "run.json").read_text())
    assert (saved["version"], saved["clock"]) == (1, "host")
    assert {"op", "kernel", "core", "arch", "group", "duration_ns"} <= saved["launches"][0].keys()


def test_a_printed_trace_is_a_table(trace):
    assert all(word in str(trace) for word in ("Transpose", "AiCpu", "float16[3,4].T", "host time"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty|not a complete trace"),
        (b'{"version": 1, "clock": "host", "launches": [{"op": "Mul"', "not a complete trace"),
        (b'{"version": 2, "clock": "host", "launches": []}', "version 2"),
        (b"\x93NUMPY", "not a"),
        (b"[" * 100_000, "not a complete trace"),
    ],
    ids=range(5),
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "run.json").write_bytes(content)
    with pytest.raises(od.DispatchError, match=message):
        od.Trace.load(tmp_path / "run.json")
