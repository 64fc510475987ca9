"""A check on a machine that has the real torch_npu, which nothing may import."""

import sys
import types

import pytest
from helpers import checked, python

import opdispatch as od

# It leaves a mark, since a library may swallow the error.
FAILS = "open(__file__ + '.imported', 'w').close()\nraise SystemError('the real torch_npu was imported')\n"


def install(folder, name, version, source):
    (folder / name).mkdir(parents=True)
    (folder / name / "__init__.py").write_text(source)
    records = folder / f"{name}-{version}.dist-info"
    records.mkdir()
    (records / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (records / "entry_points.txt").write_text(f"[torch.backends]\n{name} = {name}:_autoload\n")


@pytest.fixture(autouse=True)
def container(tmp_path, monkeypatch):
    """The packages of an Ascend container, and another vendor's back end."""
    site = tmp_path / "site"
    install(site, "torch_npu", "2.7.1.post2", FAILS)
    (site / "torch_npu" / "dynamo.py").write_text(FAILS)
    install(site, "torch_other", "1.0", "loads = []\ndef _autoload():\n    loads.append(1)\n")
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.delenv("TORCH_DEVICE_BACKEND_AUTOLOAD", raising=False)
    yield
    assert not list(site.rglob("*.imported"))


def test_a_checked_script_and_its_child_get_the_simulated_package(tmp_path):
    script = """
import importlib.metadata, importlib.util, os, subprocess, sys
import torch, torch_npu, torch_other
assert torch_other.loads == [1] and importlib.metadata.version("torch_npu") == "2.7.1.post2"
assert importlib.util.find_spec("torch_npu") and not importlib.util.find_spec("torch_npu.dynamo")
torch.tensor([2, 1]).npu().sort()
if not sys.argv[1:]:
    own = {"PYTHONPATH": os.path.abspath("site"), "PATH": os.environ["PATH"], "TORCH_DEVICE_BACKEND_AUTOLOAD": "1"}
    subprocess.run([sys.executable, __file__, "child"], env=own, check=True)
"""
    done, report = checked(tmp_path, script)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [each["count"] for each in report["findings"] if each["kind"] == "aicpu"] == [2]


def test_od_check_keeps_it_from_its_children_and_from_later_imports(tmp_path):
    script = """
import importlib.util, multiprocessing, os, opdispatch as od
def work():
    import torch, torch_npu
if __name__ == "__main__":
    variables = ("PYTHONPATH", "TORCH_DEVICE_BACKEND_AUTOLOAD")
    before = list(map(os.getenv, variables))
    with od.check():
        import torch_other
        child = multiprocessing.get_context("spawn").Process(target=work)
        child.start(), child.join()
    assert (child.exitcode, torch_other.loads, list(map(os.getenv, variables))) == (0, [1], before)
    assert importlib.util.find_spec("torch_npu") is None
    with od.check():
        import torch_npu
        print(torch_npu.npu.is_available())
"""
    (tmp_path / "script.py").write_text(script)
    done = python("script.py", cwd=tmp_path)
    assert done.stdout == "True\n", done.stderr


def test_the_pytest_option_comes_before_a_conftest_file(tmp_path):
    (tmp_path / "conftest.py").write_text("import torch, torch_npu\n")
    (tmp_path / "test_it.py").write_text("import torch\ndef test_it():\n    torch.ones(2).npu().neg()\n")
    done = python("-m", "pytest", "-q", "--ascend=910b", cwd=tmp_path)
    assert "1 passed" in done.stdout, done.stdout + done.stderr


def test_od_check_says_what_to_do_if_it_is_already_imported(monkeypatch):
    real = types.ModuleType("torch_npu")
    real.__file__ = "/site-packages/torch_npu/__init__.py"
    monkeypatch.setitem(sys.modules, "torch_npu", real)
    with pytest.raises(od.DispatchError, match=r"already imported.*TORCH_DEVICE_BACKEND_AUTOLOAD=0"), od.check():
        pass
