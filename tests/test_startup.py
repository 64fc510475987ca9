"""What a new process imports and compiles."""

import shutil
from pathlib import Path

from helpers import python

ROOT = Path(__file__).parents[1]

COUNT_COMPILATIONS = """
import numpy as np, opdispatch as od
from numba.core import compiler
compile_extra, compiled = compiler.compile_extra, []
compiler.compile_extra = lambda *args, **kwargs: compiled.append(1) or compile_extra(*args, **kwargs)
x = np.ones((700, 700), "f")
assert od.execute("Mul", x.T, x).sum() == 490000
print(len(compiled), od.__file__)
"""


def compilations(cwd=None, **environment):
    done = python("-c", COUNT_COMPILATIONS, cwd=cwd, **environment)
    assert done.returncode == 0, done.stderr
    count, origin = done.stdout.split(maxsplit=1)
    assert cwd is None or origin.startswith(str(cwd))
    return int(count)


def test_planning_and_look_ups_import_nothing_heavy():
    script = """
import sys, opdispatch as od, opdispatch.cli
od.supported_dtypes("Mul")
od.prepare("Mul", od.TensorSpec((4, 4), "bfloat16", (1, 4)), 2.0)
print([name for name in ("numba", "ml_dtypes", "torch") if name in sys.modules])
"""
    assert python("-c", script).stdout == "[]\n"


def test_a_second_process_compiles_nothing(tmp_path):
    assert compilations(NUMBA_CACHE_DIR=str(tmp_path)) > 0
    assert compilations(NUMBA_CACHE_DIR=str(tmp_path)) == 0


def test_warmup_compiles_ahead_of_time(tmp_path):
    done = python("-m", "opdispatch", "warmup", "Mul", "--dtype", "float32", NUMBA_CACHE_DIR=str(tmp_path))
    assert done.returncode == 0, done.stderr
    assert compilations(NUMBA_CACHE_DIR=str(tmp_path)) == 0


def test_a_read_only_install_caches_in_the_home_folder_or_not_at_all(tmp_path):
    package = tmp_path / "opdispatch"
    shutil.copytree(ROOT / "opdispatch", package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("kernels", "registry.d"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "registry.yaml", tmp_path)
    # A file in the folder's place stops writes, even for root.
    for folder in {source.parent for source in (tmp_path / "kernels").rglob("*.py")}:
        blocked = folder / "__pycache__"
        blocked.touch()

    def with_home(home):
        return compilations(tmp_path, HOME=str(home), XDG_CACHE_HOME=str(home), NUMBA_CACHE_DIR="")

    assert with_home(blocked) > 0
    assert with_home(tmp_path / "home") > 0
    assert with_home(tmp_path / "home") == 0


def test_warmup_covers_large_calls_along_each_dimension(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert python("-m", "opdispatch", "warmup", "Cumsum", "--dtype", "float32", **cache).returncode == 0
    warmed = set(tmp_path.rglob("*.nbc"))
    script = "import numpy as np, opdispatch as od; [od.execute('Cumsum', np.ones((900, 900), 'f'), d) for d in (0, 1)]"
    assert python("-c", script, **cache).returncode == 0
    assert set(tmp_path.rglob("*.nbc")) == warmed
