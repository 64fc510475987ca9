"""docs/tutorial.md, followed to the letter: it ports a trainer from cuda to npu."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from helpers import python

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"```(console|diff)\n(.*?)```", re.DOTALL)
STEP = re.compile(r"^step \d: loss (\S+), (\S+), scale (\S+)$", re.MULTILINE)
PROGRAMS = {"python": [], "opdispatch": ["-m", "opdispatch"]}


def run_command(block, folder):
    """Run it, and find each line that the page shows of its output."""
    command, *shown = block.splitlines()
    program, *arguments = shlex.split(command.removeprefix("$ "))
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    done = python(*PROGRAMS[program], *arguments, cwd=folder, COLUMNS="200", GLOO_SOCKET_IFNAME=loopback)
    for line in shown:
        pattern = ".*".join(map(re.escape, line.strip().split("...")))
        assert re.search(pattern, done.stdout), f"{command} did not print {line!r}:\n{done.stdout}{done.stderr}"
    return done


def make_change(block, script):
    removed, added = (line[1:] for line in block.splitlines())
    source = script.read_text()
    assert source.count(removed) == 1
    script.write_text(source.replace(removed, added))


def test_the_tutorial_ends_with_a_ported_trainer(tmp_path):
    script = Path(shutil.copy(ROOT / "examples" / "port" / "train_gpt.py", tmp_path))
    runs = []
    for language, block in BLOCK.findall((ROOT / "docs" / "tutorial.md").read_text()):
        if language == "console":
            runs.append(run_command(block, tmp_path))
        else:
            make_change(block, script)

    on_cpu, ported = runs[0], runs[-1]
    assert "refused,porting" in ported.args and ported.returncode == 0, ported.stdout + ported.stderr
    expected = [float(loss) for loss, _, _ in STEP.findall(on_cpu.stdout)]
    losses, dtypes, scales = zip(*STEP.findall(ported.stdout), strict=True)
    assert set(dtypes) == {"torch.float16"} and set(scales) == {"1024"}
    assert [float(loss) for loss in losses] == pytest.approx(expected, abs=0.01)
    assert expected[-1] < expected[0] - 1, "a trainer that learns nothing would agree with any other"
