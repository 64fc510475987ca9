"""From a kernel in plain Python to PTX, with numba-cuda. This needs NVVM, but no GPU and no driver.

Each function that a kernel calls is compiled from a copy, whose callees are in turn replaced by their GPU forms. So
nothing is registered with Numba on the scalar functions themselves, and the CPU's forms cannot be mixed in.
"""

import functools
from collections.abc import Callable, Sequence
from types import CellType, FunctionType
from typing import Any

from numba import types
from numba.core import cgutils
from numba.cuda.compiler import compile_cuda, kernel_fixup
from numba.cuda.core.compiler_lock import global_compiler_lock
from numba.cuda.cudadrv import nvvm
from numba.cuda.extending import intrinsic

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.kernels import catalogue
from opdispatch.kernels.cpu.pointers import value_type
from opdispatch.kernels.cuda import instructions, primitives
from opdispatch.kernels.cuda.instructions import Lowered
from opdispatch.kernels.cuda.lowering import GPU_FORMS, Instruction
from opdispatch.kernels.formulas import Formula
from opdispatch.kernels.scalar import FORMS_BY_KIND, form_for

Capability = tuple[int, int]
ANY_CAPABILITY = (7, 5)  # Numba asks for one, but its IR is the same for all
# No fused multiply-add, as the CPU rounds twice; subnormals are kept; division and roots are correctly rounded.
NVVM_OPTIONS = {"opt": 3, "fma": False, "ftz": False, "prec_div": True, "prec_sqrt": True}


def _formula_code(context: Any, builder: Any, formula: Formula | int, inputs: Sequence[tuple[Any, str]]) -> Any:
    """The code of a formula's value and its dtype, from those of the inputs."""
    if isinstance(formula, int):
        return inputs[formula]
    arguments = [_formula_code(context, builder, argument, inputs) for argument in formula.arguments]
    if formula.function in ("copy", "replace") and arguments[-1][1] == formula.dtype:
        return arguments[-1]
    assert isinstance(formula.function, str)
    call = _lowered(catalogue.scalar_function(formula.function), tuple(value_type(dtype) for _, dtype in arguments))
    value = call.emit(context, builder, [instructions.decoded(context, builder, *argument) for argument in arguments])
    return instructions.encoded(context, builder, value, call.result, formula.dtype), formula.dtype


def _store_formula(primitive: primitives.StoreFormula, address: Any, inputs: Any) -> Lowered:
    def emit(context: Any, builder: Any, arguments: Sequence[Any]) -> Any:
        by_input = [cgutils.unpack_tuple(builder, lanes) for lanes in cgutils.unpack_tuple(builder, arguments[1])]
        by_lane = [list(zip(codes, primitive.dtypes, strict=True)) for codes in zip(*by_input, strict=True)]
        results = [_formula_code(context, builder, primitive.formula, lane)[0] for lane in by_lane]
        instructions.store_codes(builder, arguments[0], ITEMSIZE[primitive.formula.dtype], results)
        return context.get_dummy_value()

    return Lowered(types.none, emit)


_BY_FUNCTION: dict[Any, Callable[..., Lowered]] = {
    primitives.quotient: instructions.quotient,
    primitives.advanced: instructions.advanced,
}
_BY_CLASS: dict[type, Callable[..., Lowered]] = {
    primitives.Load: instructions.load,
    primitives.Store: instructions.store,
    primitives.LoadLanes: instructions.load_lanes,
    primitives.StoreFormula: _store_formula,
    Instruction: Instruction.__call__,
}


@functools.cache
def _lowered(callee: Any, argument_types: tuple[Any, ...]) -> Lowered:
    dtype = str(argument_types[0])
    form = form_for(dtype, GPU_FORMS.get(callee, {})) or form_for(dtype, FORMS_BY_KIND.get(callee, {})) or callee
    if type(form) in _BY_CLASS:
        return _BY_CLASS[type(form)](form, *argument_types)
    if form in _BY_FUNCTION:
        return _BY_FUNCTION[form](*argument_types)
    compiled = compile_cuda(_translated(form), None, argument_types, forceinline=True, cc=ANY_CAPABILITY)

    def emit(context: Any, builder: Any, arguments: Sequence[Any]) -> Any:
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, compiled.signature, arguments)

    return Lowered(compiled.signature.return_type, emit)


@functools.cache
def _callable_on_gpu(callee: Any) -> Any:
    def call(typing: Any, *arguments: Any) -> Any:
        argument_types = tuple(map(types.unliteral, arguments))
        lowered = _lowered(callee, argument_types)

        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            return lowered.emit(context, builder, cgutils.unpack_tuple(builder, packed[0]))

        return lowered.result(types.StarArgTuple.from_types(argument_types)), generate

    return intrinsic(call)


def _on_gpu(value: Any) -> Any:
    return _callable_on_gpu(value) if isinstance(value, FunctionType) or type(value) in _BY_CLASS else value


def _translated(function: Any) -> FunctionType:
    used = {name: _on_gpu(value) for name, value in function.__globals__.items() if name in function.__code__.co_names}
    cells = tuple(CellType(_on_gpu(cell.cell_contents)) for cell in function.__closure__ or ())
    return FunctionType(function.__code__, {"__name__": function.__module__, **used}, closure=cells)


def _type_of(param: Any) -> Any:
    return types.UniTuple(_type_of(param[0]), len(param)) if isinstance(param, tuple) else types.int64


@functools.cache
def _modules(kernel: Callable[..., None], argument_types: tuple[Any, ...]) -> tuple[str, list[str]]:
    compiled = compile_cuda(_translated(kernel), types.void, argument_types, cc=ANY_CAPABILITY)
    name = compiled.fndesc.llvm_func_name
    kernel_fixup(compiled.library.get_function(name), debug=False)
    return name, compiled.library.llvm_strs


def llvm_modules(kernel: Callable[..., None], arguments: tuple[Any, ...]) -> tuple[str, list[str]]:
    """The name of the entry point, and the IR, of a kernel for arguments that are nested as these are."""
    with global_compiler_lock:
        return _modules(kernel, tuple(map(_type_of, arguments)))


@functools.cache
def _ptx(modules: tuple[str, ...], capability: Capability) -> bytes:
    major, minor = capability
    return nvvm.compile_ir(modules, arch=f"compute_{major}{minor}", **NVVM_OPTIONS).rstrip(b"\0")


def ptx(kernel: Callable[..., None], arguments: tuple[Any, ...], capability: Capability) -> tuple[str, bytes]:
    """The name of the entry point, and the PTX."""
    name, modules = llvm_modules(kernel, arguments)
    return name, _ptx(tuple(modules), capability)


def cubin(code: bytes, capability: Capability) -> bytes:
    """Machine code for some PTX. A driver could make it too, but not from the PTX of a newer toolkit than its own."""
    from cuda.bindings import nvjitlink

    major, minor = capability
    linker = nvjitlink.create(1, [f"-arch=sm_{major}{minor}"])
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, code, len(code), "kernel")
        nvjitlink.complete(linker)
        image = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, image)
    finally:
        nvjitlink.destroy(linker)
    return bytes(image)
