"""A damaged kernel cache, Ctrl-C, and a lack of memory."""

import sys

import numba
import numpy as np
import pytest
from helpers import cli

import opdispatch as od
from opdispatch.core import arrays
from opdispatch.kernels.cpu import fingerprints, jit
from opdispatch.runtime import buffer_pool

DAMAGES = [
    lambda content: b"",
    lambda content: content[: len(content) // 2],
    lambda content: b"garbage" * 100,
    lambda content: content[:200] + bytes([content[200] ^ 1]) + content[201:],
]


def test_a_damaged_cache_file_is_compiled_again_and_repaired(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def is_read_from_cache():
        fingerprints._fingerprint.__wrapped__()
        return jit._compiled[-1].cache_hits == 1

    assert not is_read_from_cache()
    for pattern in ("*.nbi", "*.nbc"):
        (path,) = tmp_path.rglob(pattern)
        for damage in DAMAGES:
            path.write_bytes(damage(path.read_bytes()))
            assert not is_read_from_cache()
            assert is_read_from_cache()


def test_dropping_a_large_result_runs_no_python_code_that_could_lose_an_interrupt():
    held = [buffer_pool.allocator((buffer_pool.LARGE,), np.dtype("u1"))()]
    address = arrays.address(held[0])
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    held.clear()
    sys.setprofile(None)
    assert "call" not in events
    assert address in [arrays.address(receipt.block) for receipt in buffer_pool._idle]


def test_an_interrupt_in_a_finaliser_of_the_compiler_is_raised():
    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), jit._keeping_interrupts():
        Interrupted()


def run_out_of_memory(*args, **kwargs):
    raise MemoryError


def test_a_lack_of_memory_round_a_run_is_no_refusal(monkeypatch):
    monkeypatch.setattr(arrays, "workable", run_out_of_memory)
    for function in (od.execute, od.prepare):
        with pytest.raises(od.DispatchError, match="lacks the memory") as caught:
            function("Abs", np.ones(3, ">f4"))
        assert not caught.value.chip_refuses


def test_a_command_that_lacks_memory_says_so_once(tmp_path, monkeypatch):
    with (tmp_path / "huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (1 << 55,)})
    monkeypatch.setattr(od.Trace, "load", run_out_of_memory)
    for command in (["run", "Abs", tmp_path / "huge.npy"], ["trace", "show", "any.json"]):
        status, _, err = cli(*command)
        assert status == 2 and "lacks the memory" in err and err.count("\n") == 1
