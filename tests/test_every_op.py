"""Every op of the registry, by architecture and dtype, against PyTorch."""

import contextlib
import importlib.util
import warnings
import zlib

import numpy as np
import pytest
import references
import torch
from helpers import ARCHS, Guarded, assert_same, edge_sample, generic_kernels, relaid, sample, to_numpy, to_torch

import opdispatch as od
from opdispatch import registry
from opdispatch.core.arrays import numpy_dtype, view
from opdispatch.core.dtypes import DTYPES, INTEGER, kind, widened
from opdispatch.core.layouts import extent, is_contiguous
from opdispatch.kernels.formulas import cast
from opdispatch.planning import dtype_support

REFERENCES = references.collect()
OPS = {op.name: op for op in registry.current().ops.values() if op.family}
LAYOUTS = ("contiguous", "strided", "reversed", "broadcast", "edges")
RUNNABLE = [dtype for dtype in DTYPES if dtype != "hifloat8" or importlib.util.find_spec("en_dtypes")]


def reference_of(op):
    return REFERENCES.get(op.name) or REFERENCES[op.twin_of]


def data_for(spec, name, dtype, reference, layout, seed, is_laid_out):
    given = reference.values.get(name)
    if callable(given):
        x = given(spec.shape, spec.dtype)
    elif given or (spec.dtype != dtype and kind(spec.dtype) == INTEGER) or "index" in name or "indices" in name:
        x = sample(spec.shape, spec.dtype, *(given or (0, 2)), seed=seed)
    elif layout == "edges" and spec.dtype != "hifloat8":
        x = edge_sample(spec.shape, spec.dtype, seed)
    else:
        x = sample(spec.shape, spec.dtype, seed=seed)
    if not is_contiguous(spec.shape, spec.strides):
        memory = np.zeros((extent(spec.shape, spec.strides)[1] + 1) * x.itemsize, np.uint8)
        placed = view(memory, 0, spec.shape, spec.strides, x.dtype)
        placed[...] = x
        return placed
    return relaid(x, layout) if is_laid_out and layout != "edges" and not (given and layout == "broadcast") else x


def arguments_for(op, values, dtype, reference, layout):
    arguments = []
    for position, (parameter, value) in enumerate(zip(op.signature.parameters, values, strict=True)):
        is_laid_out = parameter.kind != "Storage" and not (position == op.written and layout == "broadcast")
        members = value if parameter.kind == "Tensor[]" and value is not None else [value]
        made = [
            data_for(x, parameter.name, dtype, reference, layout, 10 * position + at, is_laid_out)
            if isinstance(x, od.TensorSpec)
            else x
            for at, x in enumerate(members)
        ]
        arguments.append(made if members is value else made[0])
    return arguments


def for_torch(parameter, value, widen):
    def wider(dtype):
        return "int64" if dtype in ("uint16", "uint32", "uint64") else widened(dtype)

    if isinstance(value, np.ndarray):
        return to_torch(value.astype(wider(value.dtype.name)) if widen else value)
    if value is not None and parameter.kind == "Tensor[]":
        return [None if member is None else for_torch(parameter, member, widen) for member in value]
    if value is not None and parameter.kind == "dtype":
        return getattr(torch, wider(value) if widen or value == "hifloat8" else value)
    return parameter.attribute(value) if parameter.is_attribute and value is not None else value


def as_tuple(returned):
    return tuple(returned) if isinstance(returned, tuple | list) else (returned,)


def expected_for(op, arguments, reference):
    """PyTorch's results, and whether their dtypes are the ones to expect."""

    def call(widen):
        converted = [for_torch(*pair, widen) for pair in zip(op.signature.parameters, arguments, strict=True)]
        with warnings.catch_warnings(action="ignore"):
            return [None if x is None else to_numpy(x) for x in as_tuple(reference.function(*converted))]

    try:
        return call(widen=False), not (reference.chip_dtypes or op.twin_of)
    except (RuntimeError, NotImplementedError, TypeError):
        return call(widen=True), False


def check_call(op, arch, dtype, values, layout, on_generic):
    reference = reference_of(op)
    arguments = arguments_for(op, values, dtype, reference, layout)
    # A bare 0-d array would count as a scalar.
    given = [od.Tensor(x) if isinstance(x, np.ndarray) and x.ndim == 0 else x for x in arguments]
    try:
        executor = od.prepare(op.name, *given, arch=arch)
    except od.DispatchError as error:
        assert error.chip_refuses, error
        return False
    expected, has_dtypes = expected_for(op, arguments, reference) if reference.function else (None, True)
    ulps = reference.ulps(dtype, arch) if callable(reference.ulps) else reference.ulps
    with generic_kernels() if on_generic else contextlib.nullcontext():
        results = [None if result is None else np.asarray(result) for result in as_tuple(executor.run())]
        for result, wanted in zip(results, expected or results, strict=True):
            if result is None or wanted is None:
                assert result is wanted
                continue
            is_typed = has_dtypes and dtype != "hifloat8"
            with np.errstate(all="ignore"):
                assert_same(result, wanted if is_typed else cast(wanted, result.dtype.name), ulps, reference.floor)
        if not op.is_inplace and layout in ("contiguous", "strided") and all(x is not None for x in results):
            check_out(op, arch, given, results, step=1 + (layout == "strided"))
    return True


def check_out(op, arch, arguments, results, step):
    outs = [Guarded(result.shape, result.dtype, step) for result in results]
    try:
        od.execute(op.name, *arguments, arch=arch, out=tuple(out.array for out in outs))
    except od.DispatchError as error:
        assert step > 1 and error.chip_refuses and all(out.is_untouched() for out in outs), error
        return
    for out, result in zip(outs, results, strict=True):
        assert_same(out.take(), result)


def trials(op, full):
    """(arch, dtype, layout, on_generic): all of them, or a spread that compiles few kernels."""
    for number, arch in enumerate(ARCHS):
        dtypes = [dtype for dtype in od.supported_dtypes(op.name, arch) if dtype in RUNNABLE]
        for position, dtype in enumerate(dtypes):
            turn = zlib.crc32(op.name.encode()) + number + position
            is_compiled = dtype == "float32" or zlib.crc32(f"{op.twin_of or op.name}{dtype}".encode()) % 8 == 0
            for at, layout in enumerate(LAYOUTS):
                if layout == "edges" and not reference_of(op).edges:
                    continue
                is_main = (arch, dtype) == ("ascend910b", "float32")
                if full or is_main:
                    yield from ((arch, dtype, layout, on_generic) for on_generic in (False, True))
                elif (turn + 5 * at) % 15 < 1 or (is_compiled and (turn + at) % 5 == 0):
                    yield arch, dtype, layout, not is_compiled


@pytest.mark.parametrize("name", OPS)
def test_matches_pytorch(name, full):
    op, accepted = OPS[name], 0
    for arch, dtype, layout, on_generic in trials(op, full):
        for values in dtype_support.examples(op, dtype) + dtype_support.parse_examples(
            op, reference_of(op).calls, dtype
        ):
            try:
                accepted += check_call(op, arch, dtype, values, layout, on_generic)
            except Exception as error:
                error.add_note(f"{name}{list(map(str, values))} on {arch}, {layout}, {on_generic=}")
                raise
    assert accepted


@pytest.mark.parametrize("name", OPS)
def test_refuses_unlisted_dtypes(name):
    op = OPS[name]
    for arch in ARCHS:
        supported = od.supported_dtypes(name, arch)
        for dtype in (dtype for dtype in DTYPES if dtype not in supported):
            with pytest.raises(od.DispatchError) as caught:
                od.prepare(name, *dtype_support.examples(op, dtype)[0], arch=arch)
            assert caught.value.chip_refuses and caught.value.status in (161002, 561103)
            assert name in str(caught.value) and arch in str(caught.value)
    assert any(od.supported_dtypes(name, arch) for arch in ARCHS)


def test_every_dtype_has_a_numpy_type():
    assert [numpy_dtype(dtype).name for dtype in RUNNABLE] == RUNNABLE
