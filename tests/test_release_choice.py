"""Which release a check is made for, and what it says of it."""

import pytest
import torch
from helpers import checked, cli, python

import opdispatch as od
from opdispatch.checking import release_choice
from opdispatch.reports.html import page


@pytest.fixture
def install(monkeypatch):
    """Say what pip has installed."""
    monkeypatch.delenv(release_choice.VARIABLE)
    return lambda **versions: monkeypatch.setattr(release_choice, "installed_version", versions.get)


def run_of(*args, **kwargs):
    with od.check(*args, **kwargs) as report:
        return report.runs[0]


@pytest.mark.parametrize(
    ("torch_version", "torch_npu", "arch", "release", "cann", "reason"),
    [
        ("2.7.1", "2.7.1.post2", "910b", "7.3.0", "8.5.0", "torch_npu 2.7.1.post2 is installed"),
        ("2.8.0+cpu", None, "910b", "26.0.0", "9.0.0", "the newest for torch 2.8.0+cpu"),
        ("2.13.0", None, "910b", "latest", "latest", "the newest for torch 2.13.0"),
        ("2.99.0", None, "910b", "latest", "latest", "no release was made"),
        ("2.7.1", "2.7.1.post2", "950", "26.1.0", "9.1.0", "installed torch_npu 2.7.1.post2 does not know ascend950"),
        ("2.6.0", None, "950", "latest", "latest", "7.3.0, the newest for torch 2.6.0, does not know ascend950"),
        ("2.9.0", "0.1", "910b", "26.1.0", "9.1.0", "torch_npu 0.1 is no release that opdispatch knows"),
    ],
)
def test_the_default_fits_what_is_installed(install, torch_version, torch_npu, arch, release, cann, reason):
    install(torch=torch_version, torch_npu=torch_npu)
    with od.use_arch(arch):
        run = run_of()
    assert (run.release, run.cann) == (release, cann) and reason in run.release_reason


def test_a_cann_by_itself_keeps_the_default_release(install):
    install(torch="2.10.0")
    run = run_of(cann="8.5.0")
    assert (run.release, run.cann) == ("26.1.0", "8.5.0")


@pytest.mark.parametrize("outer", [od.check, od.use_arch])
def test_a_check_takes_the_release_round_it_unless_it_names_one(outer):
    with outer("910b", release="26.0.0", cann="8.5.0"):
        runs = [run_of("310p"), run_of(cann="9.1.0"), run_of(release="26.1.0")]
    assert [(run.release, run.cann) for run in runs] == [("26.0.0", "8.5.0"), ("26.0.0", "9.1.0"), ("26.1.0", "9.1.0")]


def test_the_report_names_the_release_and_what_is_not_known_of_it(tmp_path):
    with od.check("910b", release="7.2.0") as report:
        torch.ones(2).npu().neg()
    page.save(tmp_path / "page.html", "", od.Trace([]), report)
    line = "For torch_npu 7.2.0 and CANN 8.3.RC1: as asked."
    assert str(report).splitlines()[1].strip() == line
    for text in (str(report), (tmp_path / "page.html").read_text()):
        assert line in text and "CANN 8.3.RC1 was not read from source" in text


@pytest.mark.parametrize(
    ("torch_version", "options", "version", "cann"),
    [
        ("2.9.1+cpu", {"release": "7.3.0"}, "2.9.0", "8.5.0"),
        ("2.7.1", {"release": "26.0.0", "cann": "8.5.0"}, "2.7.1.post4", "8.5.0"),
        ("2.13.0", {"release": "26.1.0"}, "2.12.0", "9.1.0"),
        ("2.13.0", {"release": "2.7.1.post2"}, "2.7.1.post2", "8.5.0"),
        ("2.13.0+cpu", {"release": "latest"}, "2.13.0", "9.1.0"),
        ("2.7.1", {"release": "latest"}, "2.7.1.post8+latest", "9.1.0"),
    ],
)
def test_the_simulated_package_gives_the_versions_of_the_release(monkeypatch, torch_version, options, version, cann):
    with od.check(), od.check(**options), monkeypatch.context() as patches:
        import torch_npu

        patches.setattr(torch, "__version__", torch_version)
        assert torch_npu.__version__ == torch_npu.version.__version__ == version
        assert torch_npu.npu.utils.get_cann_version() == cann


def test_a_script_and_an_inner_check_get_the_release_of_the_command(tmp_path):
    script = """
import opdispatch as od
with od.check() as report:
    import torch_npu
    print(report.runs[0].release, torch_npu.__version__, torch_npu.npu.get_cann_version())
"""
    done, report = checked(tmp_path, script, "--release", "2.7.1.post4", "--cann", "8.5.0")
    assert done.stdout.startswith("26.0.0 2.7.1.post4 8.5.0\n"), done.stderr
    assert report["runs"][0].items() >= {"release": "26.0.0", "cann": "8.5.0", "release_reason": "as asked"}.items()


def test_an_inner_check_may_change_the_cann_alone():
    with od.check(release="7.3.0"), od.check(cann="9.0.0") as report:
        assert "For torch_npu 7.3.0 and CANN 9.0.0: as asked." in str(report)


def test_the_pytest_options(tmp_path):
    (tmp_path / "test_it.py").write_text("import torch\ndef test_it(): assert torch.npu.get_cann_version() == '8.5.0'")
    done = python("-m", "pytest", "--ascend=910b", "--ascend-release=7.3.0", cwd=tmp_path)
    assert "1 passed" in done.stdout and "For torch_npu 7.3.0" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--release 5.0", "choose from 7.0.0"),
        ("--release 8.5.0", "is a version of CANN"),
        ("--cann 1.0", "unknown CANN"),
        ("--release 7.3.0 --arch 910b --arch 950", "does not know ascend950"),
    ],
)
def test_a_bad_choice_is_refused_before_the_script_runs(options, message, tmp_path):
    (tmp_path / "a.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    status, _, err = cli("check", *options.split(), tmp_path / "a.py")
    assert status == 2 and message in err and not (tmp_path / "ran").exists()


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv(release_choice.VARIABLE, "newest")
    with pytest.raises(od.DispatchError, match="OPDISPATCH_RELEASE: unknown release"):
        run_of()
