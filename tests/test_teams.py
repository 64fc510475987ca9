"""Ignore comments, settings in pyproject.toml, and the formats for other programs."""

import json
import os
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
import torch
import yaml
from helpers import checked, cli, python
from markdown_it import MarkdownIt

import opdispatch as od
from opdispatch.checking import parent
from opdispatch.reports import formats
from opdispatch.reports.ignores import Ignores
from opdispatch.reports.model import KINDS, Gap, Place, Run

ARCH = "ascend910b"


def finding(kind, line=1, file="script.py", message="a message", **fields):
    return od.Finding(kind, ARCH, None, None, None, 1, file, line, message, **fields)


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    (tmp_path / "script.py").write_text("x = 1\ny = 2\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPDISPATCH_RELEASE", raising=False)  # it would win over a setting
    return tmp_path


@pytest.fixture
def runner(project):
    """Stands for the script's run, which takes seconds."""
    with mock.patch.object(parent, "run_checked") as run_checked:
        gives(run_checked)
        yield run_checked


def gives(runner, *findings, **fields):
    def run(*_):
        return od.Report(list(map(replace, findings)), [Run(ARCH, **{"used_device": True} | fields)]), mock.Mock()

    runner.side_effect = run


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        (b"a()  # opdispatch: ignore\nb()", {1}),
        (b"a()\nb()  #opdispatch:ignore[AiCpu,hidden-copy,]", {2}),
        (b"a()  # opdispatch: ignore[refused]\n", set()),
        (b"a()  # type: ignore[x]  # opdispatch: ignore [aicpu] it runs once  # noqa: E501\n", {1}),
        (b"a()  # opdispatch: ignore because aicpu is fine here\n", {1}),
        (b"a('# opdispatch: ignore')\n'''\n# opdispatch: ignore[nonsense]\n'''\n", set()),
        (b"a()  # opdispatch: says that this is slow\n", set()),
        (b"# opdispatch: ignore\na()\n", set()),
        (b"z()\na(\n  1,\n)  # opdispatch: ignore\nb()\n", {2, 3, 4}),
        (b"a(  # opdispatch: ignore\n  1)\nb()\n", {1, 2}),
        (b"a = 1 + \\\n  2  # opdispatch: ignore\n", {1, 2}),
        (b"if a(\n  1\n):  # opdispatch: ignore\n  b()\n", {1, 2, 3}),
        (b"if a:\n  b()\n\n# text\nc()  # opdispatch: ignore\n", {5}),
        (b"\xef\xbb\xbfa()\r\nb()  # opdispatch: ignore\r\n", {2}),
        ("# coding: gbk\na('\u4e2d')  # opdispatch: ignore\n".encode("gbk"), {2}),
    ],
)
def test_what_a_comment_covers(tmp_path, source, lines):
    (tmp_path / "script.py").write_bytes(source)
    report, ignores = od.Report([finding("aicpu", line) for line in range(1, 7)]), Ignores(tmp_path)
    ignores.set_aside(report)
    assert {each.line for each in report.ignored} == lines
    assert len(report.findings) == 6 - len(lines) and not ignores.errors


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("ignore[aicup]", "did you mean aicpu"),
        ("ignore[aicpu", "square brackets"),
        ("ignore(aicpu)", "square brackets"),
        ("ignore: aicpu, refused", "square brackets"),
        ("ignore[]", "no kind"),
        ("ingore[aicpu]", "did you mean ignore"),
    ],
)
def test_a_faulty_comment_in_the_script_stops_the_run(runner, comment, message):
    Path("script.py").write_text(f"x = 1\ny = 2  # opdispatch: {comment}\n")
    status, _, err = cli("check", "script.py")
    assert status == 2 and "script.py:2: " in err and message in err and not runner.called


def test_a_faulty_comment_elsewhere_loses_no_finding(runner):
    Path("model.py").write_text("x = 1  # opdispatch: ignore[refuse]\n")
    gives(runner, finding("refused", file="model.py"))
    status, out, err = cli("check", "--report", "report.json", "script.py")
    assert status == 2 and "model.py:1: unknown kind" in err and "a message" in out
    assert len(od.Report.load("report.json").findings) == 1


@pytest.mark.parametrize("name", formats.FORMATS)
def test_an_ignored_refusal_passes_but_is_said(runner, name):
    Path("script.py").write_text("x = 1  # opdispatch: ignore\n")
    gives(runner, finding("refused"))
    status, out, _ = cli("check", "--format", name, "script.py")
    assert status == 0 and "1 finding ignored" in out and "only on ignored lines" in out
    assert "a message" not in out and "would run" not in out


def test_a_stopped_check_cannot_be_ignored(runner):
    Path("script.py").write_text("x = 1  # opdispatch: ignore\n")
    gives(runner, finding("not_modelled", code="stopped"))
    assert cli("check", "script.py")[0] == 4


def test_a_comment_covers_what_is_folded_under_its_line(project):
    Path("script.py").write_text("x = 1  # opdispatch: ignore[aicpu]\n")
    origin = Place("script.py", 1)
    findings = [finding("aicpu", line, dtype="int16") for line in range(2, 8)]
    for each in findings:
        each.origin = origin
    report = od.Report(findings, [Run(ARCH, origins={"int16": origin})])
    Ignores(project).set_aside(report)
    assert not report.findings and report.runs[0].ignored == {"aicpu": 6}


def test_comments_in_a_block():
    with od.check("310p") as report:
        x = torch.ones(2, dtype=torch.bfloat16).to("npu")  # opdispatch: ignore
        torch.mul(  # opdispatch: ignore[refused]
            x,
            x,
        )
        torch.add(x, x)
    assert [each.op for each in report.findings if each.kind == "refused"] == ["Add"]
    assert "Mul" in [each.op for each in report.ignored]


def test_a_real_run_keeps_standard_output_for_the_format(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.opdispatch]\narch = "310p"\nformat = "concise"\n')
    script = """import torch
print("loss", end="")
x = torch.ones(2, dtype=torch.bfloat16).to("npu")
x * x  # opdispatch: ignore[refused]
x + x
"""
    done, report = checked(tmp_path, script)
    assert done.returncode == 1 and done.stdout.startswith("script.py:5: refused: ") and "loss" in done.stderr
    assert [each["line"] for each in report["ignored"]] == [4]


def test_comments_and_settings_under_pytest(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.opdispatch]\nrelease = "7.3.0"\n')
    (tmp_path / "test_it.py").write_text("""import torch
def x(): return torch.ones(2, dtype=torch.bfloat16).to("npu")
def test_ignored(): x() * x()  # opdispatch: ignore[refused]
def test_refused(): x() * x()
""")
    (tmp_path / "test_typo.py").write_text(
        "from test_it import x\ndef test_typo(): x() * x()  # opdispatch: ignore[x]\n"
    )
    out = python("-m", "pytest", "--ascend=310p", cwd=tmp_path, OPDISPATCH_RELEASE="").stdout
    assert "2 failed, 1 passed" in out and "1 finding ignored" in out and "torch_npu 7.3.0" in out
    assert "test_typo.py:2: unknown kind" in out


def settings(text, folder="."):
    Path(folder, "pyproject.toml").write_text(f"[tool.opdispatch]\n{text}\n")


def test_settings_are_defaults_with_paths_from_their_file(project, runner, monkeypatch):
    settings('arch = "310p, 950"\nfail_on = ["refused", "aicpu"]\nworld-size = 4\nsteps = 2\nreport = "found.json"')
    (project / "sub").mkdir()
    (project / "sub/pyproject.toml").write_text("[project]\nname = 'has no table'\n")
    monkeypatch.chdir("sub")
    gives(runner, finding("aicpu"))
    assert cli("check", "../script.py")[0] == 1 and (project / "found.json").exists()
    _, choices, options = runner.call_args.args
    assert [choice.target.arch.name for choice in choices] == ["ascend310p", "ascend950"]
    assert (options.steps, options.world_size) == (2, 4)

    assert cli("check", "--arch", "910b", "--fail-on", "refused", "../script.py", "--steps", "9")[0] == 0
    _, choices, options = runner.call_args.args
    assert [choice.target.arch.name for choice in choices] == [ARCH] and options.steps == 2


def test_the_settings_nearest_to_the_script_win(project, runner):
    (project / "sub").mkdir()
    (project / "sub/train.py").touch()
    settings("steps = 1")
    settings("steps = 2", "sub")
    cli("check", "sub/train.py")
    assert runner.call_args.args[2].steps == 2
    cli("check", "-m", "train")
    assert runner.call_args.args[2].steps == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('fail-no = "aicpu"', "did you mean fail-on"),
        ('fail-on = ["aicup"]', "did you mean aicpu"),
        ('fail-on = "aicpu"\nfail_on = "none"', "set twice"),
        ('arch = ["ascend910x"]', "did you mean"),
        ('format = "githup"', "did you mean github"),
        ('compute = "non"', "did you mean none"),
        ('memory = "lots"', "64GiB"),
        ('release = "newest"', "unknown release"),
        ('soc = "910X"', "soc: "),
        ("cann = 8.5", "in quotes"),
        ("steps = 0", "steps: "),
        ("steps = true", "whole number"),
        ('steps = "many"', "steps: "),
        ("report = 1", "a path"),
        ("arch = 910b", "not valid TOML"),
    ],
)
def test_a_faulty_setting_names_its_file(project, runner, text, message):
    settings(text)
    status, _, err = cli("check", "script.py")
    assert status == 2 and str(project / "pyproject.toml") in err and message in err and not runner.called


def test_concise_has_one_line_for_each_new_finding(runner):
    gives(runner, finding("refused", 2, message="two\nlines", fix="cast it"), finding("aicpu", 1))
    lines = cli("check", "--format", "concise", "script.py")[1].splitlines()
    assert lines[:2] == ["script.py:1: aicpu: a message", "script.py:2: refused: two\\nlines; fix: cast it"]


def test_github_escapes_and_names_paths_from_the_repository(project, runner, monkeypatch):
    (project / "sub").mkdir()
    monkeypatch.chdir("sub")
    gives(runner, finding("refused", 3, "a,b:%.py", "100%\n::error::x"), finding("aicpu", 0, "<unknown>"))
    assert cli("check", "--format", "github", "../script.py")[1].splitlines()[:2] == [
        "::error file=sub/a%2Cb%3A%25.py,line=3,title=opdispatch (refused)::100%25%0A::error::x",
        "::warning title=opdispatch (aicpu)::a message",
    ]


def test_markdown_keeps_text_as_text(runner):
    text = r"a | b <img src=x> *c* __init__ `d` [e](f) &amp; ~~g~~ \| h_i"
    gives(runner, finding("refused", message=text))
    tokens = MarkdownIt("js-default").parse(cli("check", "--format", "markdown", "script.py")[1])
    last_cell = [token for token in tokens if token.type == "inline"][-1]
    assert [(child.type, child.content) for child in last_cell.children] == [("text", text)]


@pytest.mark.parametrize("name", formats.WRITERS)
@pytest.mark.parametrize(
    ("fields", "words", "status"),
    [
        ({"used_device": False}, "nothing was checked", 4),
        ({"outcome": "failed", "exit_status": 1}, "The script failed", 3),
        ({"gaps": [Gap("lost")]}, "Findings were lost", 4),
    ],
)
def test_every_format_says_what_went_unchecked(runner, name, fields, words, status):
    gives(runner, **fields)
    result, out, _ = cli("check", "--format", name, "--sarif", "out.sarif", "script.py")
    assert result == status and words in out
    (invocation,) = json.loads(Path("out.sarif").read_text())["runs"][0]["invocations"]
    errors = [each["message"]["text"] for each in invocation["toolExecutionNotifications"] if each["level"] == "error"]
    assert not invocation["executionSuccessful"] and words in errors[0]


def test_sarif(project, runner):
    Path("script.py").write_text("x = 1  # opdispatch: ignore[porting]\n")
    od.Report([finding("aicpu", 2)]).save("baseline.json")
    outside = finding("hidden_copy", file=os.path.abspath("../out side.py"))
    gives(runner, finding("refused", 3, "a b#\u00e9.py"), finding("aicpu", 2), finding("porting"), outside)
    assert cli("check", "--baseline", "baseline.json", "--sarif", "out.sarif", "script.py")[0] == 1
    log = json.loads(Path("out.sarif").read_text())
    (run,) = log["runs"]
    rules = run["tool"]["driver"]["rules"]
    assert log["version"] == "2.1.0" and [rule["id"] for rule in rules] == list(KINDS)
    assert run["originalUriBaseIds"] == {"%SRCROOT%": {"uri": project.as_uri() + "/"}}
    seen = {}
    for result in run["results"]:
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"] and result["message"]["text"]
        place = result["locations"][0]["physicalLocation"]
        where = place["artifactLocation"]["uri"], place["region"]["startLine"]
        seen[result["ruleId"]] = (result["level"], *where, result["baselineState"], result["suppressions"])
    assert seen == {
        "refused": ("error", "a%20b%23%C3%A9.py", 3, "new", []),
        "aicpu": ("warning", "script.py", 2, "unchanged", []),
        "hidden_copy": ("note", f"{project.parent.as_uri()}/out%20side.py", 1, "new", []),
        "porting": ("warning", "script.py", 1, "new", [{"kind": "inSource"}]),
    }


CUDA_SCRIPT = """import torch
a = torch.ones(2).to("cuda")  # opdispatch: ignore[porting]
b = torch.ones(2).cuda()
"""


def test_scan_takes_comments_settings_and_formats(project):
    Path("script.py").write_text(CUDA_SCRIPT)
    settings('arch = ["310p", "950"]\nsteps = 2\nfail-on = "porting"\nformat = "github"\nsarif = "out.sarif"')
    status, out, _ = cli("scan", ".")
    assert status == 1 and out.startswith("::warning file=script.py,line=3,") and "line=2" not in out
    assert "1 finding ignored" in out and "ascend310p" in out
    assert len(json.loads(Path("out.sarif").read_text())["runs"][0]["results"]) == 2


def test_fix_leaves_an_ignored_line_alone(project):
    Path("script.py").write_text(CUDA_SCRIPT)
    status, out, _ = cli("scan", "--fix", "--fail-on", "porting", "script.py")
    assert status == 0 and "1 finding ignored" in out
    assert Path("script.py").read_text().splitlines()[-2:] == [CUDA_SCRIPT.splitlines()[1], "b = torch.ones(2).npu()"]


def test_scan_reports_a_faulty_comment_in_a_file_with_no_finding(project):
    Path("script.py").write_text(CUDA_SCRIPT)
    Path("other.py").write_text("x = 1  # opdispatch: ignore[portng]\n")
    status, out, err = cli("scan", "--fix", ".")
    assert status == 2 and "other.py:1: unknown kind" in err and "script.py:3" in out
    assert Path("script.py").read_text() == CUDA_SCRIPT


@pytest.mark.parametrize("name", formats.WRITERS)
def test_every_format_says_what_went_unscanned(project, name):
    Path("script.py").write_text("def (\n")
    status, out, _ = cli("scan", "--format", name, ".")
    assert status == 4 and "was not scanned" in out


def test_the_pre_commit_hook_fails_on_what_needs_porting(project):
    (hook,) = yaml.safe_load((Path(__file__).parents[1] / ".pre-commit-hooks.yaml").read_text())
    Path("script.py").write_text(CUDA_SCRIPT)
    status, out, _ = cli(*hook["entry"].split()[1:], *hook["args"], "script.py")
    assert status == 1 and "script.py:3: porting: " in out


def test_a_switch_can_be_a_setting(project):
    Path("script.py").write_text(CUDA_SCRIPT)
    settings("fix = true")
    cli("scan", "script.py")
    assert ".npu()" in Path("script.py").read_text()
