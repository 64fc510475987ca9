"""However a checked script and its children start and end, findings arrive, and what is unseen is no pass."""

import os
import random
import signal
import subprocess
import sys
import venv

import psutil
import pytest
from helpers import checked, cli, python

import opdispatch as od
from opdispatch.checking.command_lines import RUNNER, escapes_check, joining_command

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and processes")

HEAD = "import ctypes, os, resource, signal, subprocess, sys, time\n"
REFUSED = "torch.ones(2, dtype=torch.bfloat16).npu().neg()"
# A finding that needs no torch, which is slow to import.
PORTING = "import importlib.util; importlib.util.find_spec('flash_attn')\n"
CHECK = [sys.executable, "-m", "opdispatch", "check", "--fail-on", "porting"]
ENDINGS = [
    "os.kill(os.getpid(), signal.SIGKILL)",
    "os.kill(os.getpid(), signal.SIGHUP)",
    "os._exit(0)",
    "os.abort()",
    "ctypes.string_at(0)",
    "os.execvp('true', ['true'])",
]
OBSTACLES = [
    "pass",
    "os.closerange(0, 1024)",
    "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))",
    "os.setsid(); os.chdir('/')",
]


def causes(report):
    return [gap["cause"] for gap in report["runs"][0]["gaps"]]


@pytest.mark.parametrize("seed", range(2))
def test_a_refusal_survives_an_ending_at_a_random_moment(seed, tmp_path):
    rng = random.Random(seed)

    def doomed(ending):
        work = f"[torch.ones(2).npu() + 1 for _ in range({rng.choice([0, rng.randrange(300)])})]"
        return f"{rng.choice(OBSTACLES)}; {REFUSED}; {work}; {ending}"

    lines = [HEAD + "import torch; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); torch.ones(2).npu().neg()"]
    for ending in ENDINGS:
        lines += [f"if not os.fork(): {doomed(ending)}", "os.wait()"]
    script = "\n".join([*lines, doomed(rng.choice(ENDINGS))])
    done, report = checked(tmp_path, script, "--arch", "310p")
    refused = {each["line"] for each in report["findings"] if each["kind"] == "refused"}
    assert refused == {number for number, line in enumerate(script.splitlines(), 1) if REFUSED in line}
    assert done.returncode in (1, 3)


def test_a_hang_that_holds_the_gil_and_ignores_sigterm_in_a_script_whose_name_is_not_utf8(tmp_path):
    name = os.fsdecode("训练.py".encode("gbk"))
    script = f"""# coding: gbk
import ctypes, os, signal, time, torch
signal.signal(signal.SIGTERM, signal.SIG_IGN)
torch.optim.SGD([torch.ones(2).npu()], 0.1).step()
{REFUSED}  # 训练
time.sleep(1); os.kill(os.getppid(), signal.SIGHUP); ctypes.PyDLL(None).sleep(600)
"""
    (tmp_path / name).write_bytes(script.encode("gbk"))
    options = ["--arch", "310p", "--report", "r.json", "--html", "r.html"]
    done = python("-m", "opdispatch", "check", *options, name, name, cwd=tmp_path)
    report = od.Report.load(tmp_path / "r.json")
    [refusal] = [each for each in report.findings if each.kind == "refused"]
    assert done.returncode == 3 and refusal.source.endswith("# 训练")
    assert refusal.file in done.stdout and refusal.file in (tmp_path / "r.html").read_text()
    assert (report.runs[0].steps, report.runs[0].last_seen.line) == (1, 6)


def test_a_timeout_keeps_the_findings_and_says_how_far_it_got(tmp_path):
    script = HEAD + "signal.signal(signal.SIGTERM, signal.SIG_IGN)\n" + PORTING + "time.sleep(600)"
    done, _ = checked(tmp_path, script, "--timeout", "8", "--fail-on", "porting")
    assert done.returncode == 1 and "after 0 calls and 0 optimiser steps, last seen at script.py:4" in done.stdout


def test_children_join_whatever_their_environment_and_options(tmp_path):
    (tmp_path / "child.py").write_text(PORTING + "import sys; assert sys.argv[1:] == ['-I'] and __name__ == '__main__'")
    script = f"""{HEAD}
child = [sys.executable, "child.py", "-I"]
subprocess.run(child, env={{}}, check=True)
subprocess.run(child, env=dict(os.environ, PYTHONPATH="."), check=True)
subprocess.run([sys.executable, "-I", *child[1:]], check=True)
subprocess.run([sys.executable, "-Eum", "child", "-I"], check=True)
subprocess.run([sys.executable, "-I", "-c", "import sys; assert sys.flags.isolated"], check=True)
subprocess.run(["sh", "-c", "true"], env={{}}, check=True)
os.environ.clear()
assert os.system(" ".join(child)) == 0
os.execve(sys.executable, child, {{}})
"""
    done, report = checked(tmp_path, script)
    assert [each["count"] for each in report["findings"]] == [6], done.stderr
    assert report["runs"][0]["outcome"] == "finished" and not causes(report)


def test_what_the_check_cannot_see_is_said_first(tmp_path):
    venv.create(tmp_path / "other", symlinks=True)
    (tmp_path / "job.sh").write_text(f"export PYTHONPATH=.\n{sys.executable} -c 'import torch'\n")
    script = f"""{HEAD}
os.system(sys.executable + " -I -c pass")
subprocess.run(["other/bin/python", "-c", "print('needs no torch')"], check=True)
subprocess.run(["other/bin/python", "-c", "import torch"])
subprocess.run(["sh", "job.sh"])
{PORTING}
resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
importlib.util.find_spec("apex")
"""
    done, report = checked(tmp_path, script, "--html", "r.html")
    assert done.returncode == 4 and causes(report) == ["not_joined", "other_python", "not_joined", "lost"], done.stderr
    assert "not fully checked\nA Python process did not join" in done.stdout
    assert 'class="card refused"' in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("script", "escapes"),
    [
        ("cd x && PYTHONPATH=. python3 a.py", True),
        ("env -i /usr/bin/python3.11 a.py | cat", True),
        ("nohup python -uI a.py &", True),
        ("PYTHONPATH=.:$PYTHONPATH python a.py -I", False),
        ("python -W ignore -c 'print(1)' -S", False),
        ("echo python -I", False),
        ("PYTHONPATH=. make", False),
        ("echo 'unclosed", False),
    ],
)
def test_shell_commands_that_escape(script, escapes):
    assert escapes_check(["/bin/sh", "-c", script]) == escapes


def test_only_an_isolated_python_is_given_the_runner():
    assert joining_command(["python", "-X", "dev", "-Sc", "1"]) == ["python", "-Xdev", "-S", RUNNER, "-c", "1"]
    for command in (["python", "a.py", "-I"], ["grep", "-E", "x"], ["python", "-I", "--version"]):
        assert joining_command(command) == command


@pytest.mark.parametrize("hook", ["import no_such_module", "raise ValueError('mine')"])
def test_the_users_own_start_up_hook_runs_and_may_fail(hook, tmp_path):
    (tmp_path / "hooks").mkdir()
    (tmp_path / "hooks" / "sitecustomize.py").write_text(f"import builtins; builtins.hooked = True\n{hook}")
    (tmp_path / "script.py").write_text("assert hooked\n" + PORTING)
    done = python(*CHECK[1:], "script.py", cwd=tmp_path, PYTHONPATH="hooks")
    assert done.returncode == 1 and "script.py:2" in done.stdout, done.stderr


@pytest.mark.parametrize("ending", ["SIGHUP", "SIGQUIT", None])
def test_nothing_is_left_behind_and_a_closed_stdout_keeps_the_status(ending, tmp_path):
    script = f"""{HEAD}{PORTING}
os.system("setsid sleep 600 & echo $!")
if {bool(ending)}: time.sleep(600)
"""
    (tmp_path / "script.py").write_text(script)
    command = [*CHECK, "--fail-on", "refused", "--report", "r.json", "script.py"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}

    def heed():  # the tests may run under nohup, or in the background
        signal.signal(getattr(signal, ending or "SIGHUP"), signal.SIG_DFL)

    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, preexec_fn=heed) as run:
        orphan = psutil.Process(int(run.stdout.readline()))
        run.stdout.close()
        if ending:
            run.send_signal(getattr(signal, ending))
    assert run.returncode == (3 if ending else 4) and not orphan.is_running()
    assert sorted(os.listdir(tmp_path)) == ["r.json", "script.py"] and od.Report.load(tmp_path / "r.json").findings


def test_a_daemon_that_pauses_and_works_is_waited_for(tmp_path):
    work = "time.sleep(2.5)\nend = time.monotonic() + 1.5\nwhile time.monotonic() < end: pass\n"
    done, report = checked(tmp_path, f"{HEAD}if os.fork(): os._exit(0)\nos.setsid()\n{work}{PORTING}")
    assert len(report["findings"]) == 1 and not causes(report), done.stderr


def test_outputs_are_tried_first_and_a_late_failure_keeps_the_findings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    (tmp_path / "script.py").write_text(HEAD + PORTING + "os.rmdir('out')")
    status, _, err = cli("check", "--html", "/proc/r.html", "script.py")
    assert status == 2 and "cannot write" in err and (tmp_path / "out").exists()
    done = python(*CHECK[1:], "--report", "out/r.json", "--html", "r.html", "script.py", cwd=tmp_path)
    assert done.returncode == 2 and "cannot write" in done.stderr
    assert "flash_attn" in done.stdout and (tmp_path / "r.html").exists()
