"""The command for a machine with a GPU, as far as it can be rehearsed."""

import json
import runpy
import sys
from pathlib import Path

import pytest
from gpus import IS_SIMULATED, needs_gpu

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@needs_gpu
@pytest.mark.skipif(not IS_SIMULATED, reason="a rehearsal needs NUMBA_ENABLE_CUDASIM=1")
def test_every_row_of_the_race_equals_pytorch(capsys, monkeypatch, quick_switches):
    monkeypatch.setattr(sys, "argv", ["gpu_race.py"])
    status = runpy.run_path(str(BENCHMARKS / "gpu_race.py"))["main"]()
    header, *rows, summary = map(json.loads, capsys.readouterr().out.splitlines())
    assert [row for row in rows if not row.get("equal")] == []
    assert (status, len(rows)) == (0, 20) and "rehearsal" in header["card"] and "geometric_mean" in summary


def test_a_stage_that_runs_out_of_time_leaves_its_log(tmp_path):
    command = runpy.run_path(str(BENCHMARKS / "on_gpu.py"))
    slow = command["Stage"]("slow.log", 2, ["sh", "-c", "echo begun; sleep 60"])
    assert command["run"](slow, tmp_path) == "ran out of time"
    assert (tmp_path / "slow.log").read_text() == "begun\n"
    assert command["run"](command["Stage"]("bad.log", 60, ["false"]), tmp_path) == "failed"
