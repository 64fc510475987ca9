"""Every GPU kernel and scalar function compiles to PTX for sm_90, and its IR gives the right values on this CPU."""

import contextlib
import importlib.util
import inspect
import itertools
import re

import numpy as np
import pytest
from gpus import IS_SIMULATED, on_host
from helpers import assert_same, edge_sample, generic_kernels, sample

if IS_SIMULATED or not importlib.util.find_spec("numba_cuda") or np.lib.NumpyVersion(np.__version__) >= "2.5.0":
    pytest.skip("compiling needs the extra `cuda`, with the simulator off", allow_module_level=True)

from host_execution import HOPPER, CompilingGpu

import opdispatch as od
from opdispatch import registry
from opdispatch.core.arrays import numpy_dtype
from opdispatch.core.dtypes import DTYPES, FLOATING, INTEGER, kind
from opdispatch.kernels.cuda import compiler, gathers, passes, scatters
from opdispatch.kernels.cuda.calls import KernelCall, Limits, Placing, words_of
from opdispatch.kernels.cuda.primitives import LoadLanes, StoreFormula, advanced
from opdispatch.kernels.formulas import Formula, evaluate
from opdispatch.kernels.jobs import Operand
from opdispatch.planning import dtype_support
from opdispatch.planning.ir import Map
from opdispatch.runtime.backends.cuda.backend import CudaBackend

COMPUTED = [dtype for dtype in DTYPES if dtype not in passes.ONLY_MOVED]
ROUNDED_ONCE = ("copy", "mul", "add", "axpy", "sub_scaled", "div", "addcmul", "lerp", "floor_div", "remainder", "sqrt")
PLANNED_DTYPES = ("float32", "int32", "bool", "complex64", "float64")
COUNT = 64


def planned_work(op):
    for dtype, arch in itertools.product(PLANNED_DTYPES, ("ascend910b", "ascend950")):
        if dtype in od.supported_dtypes(op.name, arch):
            for values in dtype_support.examples(op, dtype):
                with contextlib.suppress(od.DispatchError):
                    yield from od.prepare(op.name, *values, arch=arch)._plan.work


def planned_signatures():
    """For each scalar function, the dtypes of its inputs and its result in the AiCore launches of the ops' examples."""
    found = {}
    for op in registry.current().ops.values():
        for node in planned_work(op) if op.can_run and not op.twin_of else ():
            if isinstance(node, Map) and node.core != "AiCpu" and node.function != "copy":
                found.setdefault(node.function, []).append(tuple(x.dtype for x in (*node.inputs, *node.outputs)))
    return found


SIGNATURES = planned_signatures()


def check_formula(formula, inputs, ulps=0):
    dtypes = tuple(x.dtype.name for x in inputs)
    load, store = LoadLanes(dtypes, ("repeated",) * len(inputs), 1), StoreFormula(formula, dtypes)

    def one_by_one(addresses, strides):
        for position in range(COUNT):
            here = advanced(addresses, strides, position)
            store(here[-1], load(here, strides))

    operands = [*inputs, np.empty(COUNT, numpy_dtype(formula.dtype))]
    call = KernelCall(one_by_one, 1, (tuple(x.itemsize for x in operands),))
    CompilingGpu().launcher(call, len(operands))([x.ctypes.data for x in operands])
    with np.errstate(all="ignore"):
        assert_same(operands[-1], evaluate(formula, inputs), ulps)


@pytest.mark.parametrize("function", SIGNATURES)
def test_scalar_functions(function, full):
    """One mix of dtypes of each kind, or with --full all of them."""
    chosen = {}
    for dtypes in SIGNATURES[function]:
        chosen.setdefault(dtypes if full else kind(dtypes[-2]), dtypes)
    for *dtypes, result in chosen.values():
        formula = Formula(function, result, tuple(range(len(dtypes))))
        if not passes.can_compute(formula, dtypes):
            assert "complex64" in dtypes
            continue
        is_exact = function in ROUNDED_ONCE and kind(result) <= FLOATING
        inputs = [sample([COUNT], dtype, seed=seed) for seed, dtype in enumerate(dtypes)]
        for seed, x in enumerate(inputs * (is_exact or kind(result) < INTEGER)):
            x[: COUNT // 2] = edge_sample([COUNT // 2], x.dtype.name, seed)
        check_formula(formula, inputs, ulps=0 if is_exact else 16)


@pytest.mark.parametrize("dtype", COMPUTED)
def test_casts(dtype, full):
    for other in COMPUTED if full else ["float32"]:
        for source, target in ((dtype, other), (other, dtype)):
            x = sample([COUNT], source, 0, 100)
            if kind(target) != INTEGER:
                x[: COUNT // 2] = edge_sample([COUNT // 2], source)
            check_formula(Formula("copy", target, (0,)), [x])


WIDE, TALL = sample([5, 16]), sample([16, 5], "float16")
PLACES = sample([5, 16], "int64", 0, 5)
CALLS = {
    "vectors": ("rows", "Add", sample([5, 16], "bfloat16"), WIDE[0], 3),
    "strided lanes": ("rows", "Mul", WIDE[:, ::-2], 1.5),
    "tiles": ("tiles", "Mul", WIDE, TALL.T),
    "bytes in tiles": ("tiles", "Cast", sample([2, 5, 7], "uint8").transpose(0, 2, 1), "uint8"),
    "rows": ("gather_elements", "IndexSelect", WIDE, 0, PLACES[0]),
    "staged lines": ("gather_lines", "IndexSelect", TALL, 1, PLACES[0].astype("int32")),
    "last write": ("scatter_last", "Scatter", sample([5, 40]), 1, PLACES * 7, WIDE),
    "sums": ("scatter_in_order", "Scatter", WIDE.astype("float16"), 0, PLACES, TALL.T, "add"),
    "check": ("check", "Gather", WIDE, 0, PLACES),
}


@pytest.mark.parametrize("name", CALLS)
def test_kernels(name):
    kernel, op, *args = CALLS[name]
    backend = CudaBackend(CompilingGpu(), 0)
    result = od.execute(op, *(backend.from_host(x) if isinstance(x, np.ndarray) else x for x in args))
    with generic_kernels():
        assert_same(on_host(result), od.execute(op, *args))
    assert any(re.search(rf"\.entry \w*\d{kernel}B", ptx) for ptx in backend.gpu.compiled)
    for ptx in backend.gpu.compiled:
        assert ".target sm_90" in ptx and compiler.cubin(ptx.encode(), HOPPER).startswith(b"\x7fELF")


def test_no_kernel_is_left_out():
    sources = "".join(map(inspect.getsource, (passes, gathers, scatters)))
    assert set(re.findall(r"def (\w+)\(\s*addresses", sources)) == {call[0] for call in CALLS.values()}


def for_an_h100(formula, *operands):
    call = passes.pass_calls(formula, operands[:-1], operands[-1], Limits())((Placing.ALIGNED,) * len(operands))
    arguments = ((0,) * len(operands), *call.params)
    ptx = compiler.ptx(call.kernel, arguments, HOPPER)[1].decode()
    assert len(re.findall(r"\.param \.[ub]64", ptx)) == len(list(words_of(arguments)))  # as the driver passes them
    assert ".local" not in ptx and not re.search(r"\bcall\b", ptx)
    return ptx


def test_contiguous_arithmetic_is_vectorised_and_rounds_twice():
    x = Operand((1 << 33,), (1,), "float32")
    ptx = for_an_h100(Formula("axpy", "float32", (0, 1, 2)), x, x, x, x)
    assert "ld.global.v4" in ptx and "st.global.v4" in ptx
    assert "mul.rn.f32" in ptx and "fma" not in ptx and ".ftz" not in ptx  # .rn forbids contracting it later


def test_a_transpose_goes_through_shared_memory():
    crosswise, x = Operand((8192, 8192), (1, 8192), "float16"), Operand((8192, 8192), (8192, 1), "float32")
    ptx = for_an_h100(Formula("mul", "float32", (0, 1)), crosswise, x, x)
    assert "st.shared" in ptx and "ld.shared" in ptx
