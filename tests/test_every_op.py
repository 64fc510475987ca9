"""Every op of the registry, by architecture and dtype, against PyTorch."""

import contextlib
import warnings
import zlib

import ml_dtypes
import numpy as np
import pinned
import pytest
import references
import torch
from helpers import (
    ARCHS,
    RUNNABLE,
    Guarded,
    assert_same,
    edge_sample,
    generic_kernels,
    relaid,
    sample,
    to_numpy,
    to_torch,
)

import opdispatch as od
from opdispatch import registry
from opdispatch.core.arrays import numpy_dtype, view
from opdispatch.core.dtypes import DTYPES, INTEGER, kind, widened
from opdispatch.core.layouts import extent, is_contiguous
from opdispatch.planning import dtype_support

REFERENCES = references.collect()
OPS = {op.name: op for op in registry.current().ops.values() if op.can_run}
LAYOUTS = ("contiguous", "strided", "reversed", "broadcast", "edges")
NO_VIEW_COPY_FALLBACK = ("uint16", "uint32", "uint64", "complex32", "float8_e4m3fn", "float8_e5m2", "hifloat8")


def reference_of(op):
    reference = REFERENCES.get(op.name) or REFERENCES.get(op.twin_of)
    assert reference, f"add a Reference for {op.name} to a module of tests/references/"
    return reference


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
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return [None if x is None else to_numpy(x) for x in as_tuple(reference.function(*converted))]

    try:
        return call(widen=False), not (reference.chip_dtypes or op.twin_of)
    except (RuntimeError, NotImplementedError, TypeError):
        return call(widen=True), False


def in_single_if_narrow(x, dtype):
    """PyTorch converts to and from a narrow float by way of single precision."""
    if dtype.name == "complex32":
        return x.astype("complex64")
    if "float" in dtype.name and dtype.itemsize < 4:
        return x.astype("float32")
    return x


def rounded(x, dtype):
    """A result of another dtype, converted by NumPy and ml_dtypes as PyTorch would convert it."""
    if x.dtype == dtype:
        return x
    x = in_single_if_narrow(x, x.dtype)
    if x.dtype.kind == "c" and not dtype.name.startswith(("complex", "bool")):
        x = x.real
    if dtype.name == "float8_e4m3fn":
        # PyTorch saturates, where ml_dtypes gives NaN.
        largest = float(ml_dtypes.finfo(dtype).max)
        x = np.clip(x.astype("float32"), -largest, largest)
    return np.asarray(in_single_if_narrow(x, dtype)).astype(dtype)


def check_refused(name, arguments, arch):
    with pytest.raises(od.DispatchError) as caught:
        od.prepare(name, *arguments, arch=arch)
    assert caught.value.chip_refuses and caught.value.status in (161002, 561103), caught.value
    return caught.value


def lacks_view_copy(error, written):
    """The one refusal that a layout may cause: a strided write of a dtype that ViewCopy has no fallback for."""
    is_affected = any(x.dtype.name in NO_VIEW_COPY_FALLBACK and not x.flags.c_contiguous for x in written)
    return is_affected and error.chip_refuses and error.status == 561103


def check_call(op, arch, dtype, values, layout, on_generic):
    reference = reference_of(op)
    arguments = arguments_for(op, values, dtype, reference, layout)
    # A bare 0-d array would count as a scalar.
    given = [od.Tensor(x) if isinstance(x, np.ndarray) and x.ndim == 0 else x for x in arguments]
    try:
        executor = od.prepare(op.name, *given, arch=arch)
    except od.DispatchError as error:
        written = [] if op.written is None else [arguments[op.written]]
        assert lacks_view_copy(error, written), error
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
                assert_same(result, wanted if is_typed else rounded(wanted, result.dtype), ulps, reference.floor)
        if not op.is_inplace and layout in ("contiguous", "strided") and all(x is not None for x in results):
            check_out(op, arch, given, results, step=2 if layout == "strided" else 1)
    return True


def check_out(op, arch, arguments, results, step):
    outs = [Guarded(result.shape, result.dtype, step) for result in results]
    arrays = tuple(out.array for out in outs)
    try:
        od.execute(op.name, *arguments, arch=arch, out=arrays)
    except od.DispatchError as error:
        assert lacks_view_copy(error, arrays) and all(out.is_untouched() for out in outs), error
        return
    for out, result in zip(outs, results, strict=True):
        assert_same(out.take(), result)


def trials(op, full):
    """(arch, dtype, layout, on_generic): all of them, or a spread that compiles few kernels."""
    for number, arch in enumerate(ARCHS):
        dtypes = [dtype for dtype in pinned.dtypes(op.name, arch) if dtype in RUNNABLE]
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


def calls_of(op, dtype):
    """Each call's text and arguments. An op's default example has no text."""
    texts = reference_of(op).calls
    yield from zip(op.examples or [""], dtype_support.examples(op, dtype), strict=True)
    yield from zip(texts, dtype_support.parse_examples(op, texts, dtype), strict=True)


@pytest.mark.parametrize("name", OPS)
def test_matches_pytorch(name, full):
    op, accepted = OPS[name], 0
    for arch, dtype, layout, on_generic in trials(op, full):
        for text, values in calls_of(op, dtype):
            try:
                if pinned.is_refused(f"{name} {text}", arch, dtype):
                    check_refused(name, values, arch)
                elif check_call(op, arch, dtype, values, layout, on_generic):
                    accepted += 1
            except Exception:
                print(f"{name}{list(map(str, values))} on {arch}, {layout}, {on_generic=}")
                raise
    assert accepted


@pytest.mark.parametrize("name", OPS)
def test_refuses_unlisted_dtypes(name):
    for arch in ARCHS:
        for dtype in DTYPES:
            if dtype not in pinned.dtypes(name, arch):
                error = check_refused(name, dtype_support.examples(OPS[name], dtype)[0], arch)
                assert name in str(error) and arch in str(error)


def test_every_dtype_has_a_numpy_type():
    assert [numpy_dtype(dtype).name for dtype in RUNNABLE] == RUNNABLE
