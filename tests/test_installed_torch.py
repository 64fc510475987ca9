"""The range of PyTorch, and the build that an older one needs, on a made-up PyTorch and a made-up compiler."""

import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import ModuleSpec
from pathlib import Path

import pytest
import torch
from helpers import cli

import opdispatch as od
from opdispatch import installed_torch
from opdispatch.installed_torch import building
from opdispatch.npu.torch_internals import versions

COMPILER = """#!/bin/sh
echo "$@" >> "$0.calls"
sleep 0.1
echo library > "$3"
"""


class Machine:
    def __init__(self, root):
        self.root = root
        self.torch = root / "torch"
        self.compiler = root / "c++"
        self.compiler.write_text(COMPILER)
        self.compiler.chmod(0o755)
        for folder in ("utils", "lib"):
            (self.torch / folder).mkdir(parents=True)
        (self.torch / "lib" / "libc10.so").touch()
        self.install("2.7.1")

    def install(self, version, has_hooks=False, commit="a1"):
        (self.torch / "version.py").write_text(f"__version__ = {version!r}\ngit_version = {commit!r}\n")
        source = "def _setup_privateuseone_for_python_backend(): ..." if has_hooks else ""
        (self.torch / "utils" / "backend_registration.py").write_text(source)

    def library(self):
        return building.device_hooks(self.torch, "2.7.1")

    def builds(self):
        calls = self.root / "c++.calls"
        return calls.read_text().splitlines() if calls.exists() else []

    def check(self):
        """The exit status, stderr, and whether the script ran."""
        script, mark = self.root / "script.py", self.root / "ran"
        script.write_text(f"open({str(mark)!r}, 'w').close()")
        status, _, err = cli("check", script)
        return status, err, mark.exists()


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setattr(sys.modules["torch"], "__spec__", ModuleSpec("torch", None, origin=f"{machine.torch}/x.py"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("CXX", str(machine.compiler))
    return machine


def test_the_hooks_are_seen_without_importing_torch():
    assert installed_torch._has_python_hooks(Path(torch.__file__).parent) == hasattr(torch._C, "_acc")


@pytest.mark.parametrize("version", ["2.7.1", "2.7.1+cpu", "2.9.0a0+git1234", "2.10.0", "2.14.3.post1"])
def test_a_torch_in_the_range_gets_no_message(machine, version):
    machine.install(version, has_hooks=True)
    assert installed_torch.prepare() is None and not machine.builds()


@pytest.mark.parametrize("version", ["1.13.1", "2.1.0+cpu", "2.7.0"])
def test_an_older_torch_is_refused_before_the_script_runs(machine, version):
    machine.install(version)
    status, err, has_run = machine.check()
    assert (status, has_run) == (2, False) and f"torch 2.7.1 to 2.14, and this is {version}" in err


def test_a_newer_torch_gets_one_warning_and_the_script_runs(machine):
    machine.install("2.15.0.dev20270101", has_hooks=True)
    _, err, has_run = machine.check()
    assert has_run and err.count("warning: check runs on torch 2.7.1 to 2.14") == 1


@pytest.mark.parametrize("compiler", ["", "no-such-compiler", shutil.which("false")])
def test_without_a_working_compiler_the_script_does_not_run(machine, monkeypatch, compiler):
    monkeypatch.setenv("CXX", compiler)
    monkeypatch.setenv("PATH", str(machine.torch))
    status, err, has_run = machine.check()
    assert (status, has_run) == (2, False) and "apt install g++" in err
    assert not list(machine.root.glob("cache/**/*.so"))


def test_ranks_that_start_at_once_share_one_build(machine):
    with ThreadPoolExecutor(4) as ranks:
        libraries = {rank.result() for rank in [ranks.submit(machine.library) for _ in range(4)]}
    assert len(libraries) == len(machine.builds()) == 1


def test_a_cached_library_needs_no_compiler_and_serves_one_build_of_torch(machine, monkeypatch):
    first = machine.library()
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert machine.library() == first
    machine.install("2.7.1", commit="b2")
    with pytest.raises(od.DispatchError, match="no-such-compiler"):
        machine.library()


def test_a_damaged_library_is_built_again(machine):
    machine.library().write_text("lib")
    assert machine.library().read_text() == "library\n"


def test_a_cache_that_cannot_be_written_gives_way_to_a_private_temporary_one(machine):
    (machine.root / "cache").write_text("not a folder")
    library = machine.library()
    assert machine.library() == library and len(machine.builds()) == 1
    cache = library.parents[1]
    assert cache.parent == machine.root and cache.stat().st_mode & 0o077 == 0
    shutil.rmtree(cache)
    cache.write_text("not a folder")
    with pytest.raises(od.DispatchError, match="XDG_CACHE_HOME"):
        machine.library()


@pytest.mark.parametrize(("symbols", "abi"), [(building.OLD_ABI_SYMBOL, 0), (b"NSt7__cxx11", 1)])
def test_the_build_takes_torch_s_abi(machine, symbols, abi):
    (machine.torch / "lib" / "libc10.so").write_bytes(symbols)
    machine.library()
    assert f"-D_GLIBCXX_USE_CXX11_ABI={abi}" in machine.builds()[0]


def test_conda_s_headers_are_found_in_its_prefix(machine):
    prefix, link = machine.root / "prefix", machine.torch / "lib" / "libc10.so"
    (prefix / "lib").mkdir(parents=True)
    link.symlink_to(link.rename(prefix / "lib" / link.name))
    machine.library()
    assert f"-I{prefix}/include -L{prefix}/lib" in machine.builds()[0]


@pytest.mark.parametrize(("size", "stride"), [([2, 3], [1, 4]), ([0, 3], [3, 1]), ([], []), ([4], [0])])
def test_the_stand_in_for_empty_strided_allocates_the_same(size, stride):
    ours = versions._empty_strided_by_growing(size, stride, dtype=torch.int16)
    theirs = torch.empty_strided(size, stride, dtype=torch.int16)
    assert (ours.shape, ours.stride(), ours.dtype) == (theirs.shape, theirs.stride(), theirs.dtype)
    assert ours.untyped_storage().nbytes() == theirs.untyped_storage().nbytes()
