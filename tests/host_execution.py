"""Runs the LLVM IR of a GPU kernel on this CPU, as a grid of one thread. The simulator never sees that IR."""

import ctypes
import ctypes.util
import functools
import re

import numpy as np
from llvmlite import binding as llvm

from opdispatch.kernels.cuda import compiler
from opdispatch.kernels.cuda.calls import Limits, words_of
from opdispatch.runtime.backends.cuda.simulator import SimulatedGpu

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()

HOPPER = (9, 0)
LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
SHARED_MEMORY = np.zeros(Limits().shared_bytes, np.uint8)


@ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_uint16)
def from_half(code):
    return float(np.uint16(code).view("float16"))


@ctypes.CFUNCTYPE(ctypes.c_uint16, ctypes.c_float)
def to_half(value):
    with np.errstate(over="ignore"):
        return int(np.float16(value).view("uint16"))


@ctypes.CFUNCTYPE(ctypes.c_int32)
def zero():
    return 0


@ctypes.CFUNCTYPE(ctypes.c_int32)
def one():
    return 1


@ctypes.CFUNCTYPE(ctypes.c_int32)
def shared_bytes():
    return SHARED_MEMORY.size


FOR_THE_HOST = [
    (r"target (triple|datalayout) = .*", ""),
    (r'asm\s+"cvt\.f32\.f16[^"]*", "=f,h"', "@host_from_half"),
    (r'asm\s+"cvt\.rn\.f16\.f32[^"]*", "=h,f"', "@host_to_half"),
    (r'asm\s+(sideeffect\s+)?"[^"]*%dynamic_smem_size;", "=r"', "@host_shared_bytes"),
    (r"llvm\.nvvm\.", "host_nvvm."),
]
DECLARATIONS = """
declare float @host_from_half(i16)
declare i16 @host_to_half(float)
declare i32 @host_shared_bytes()
"""


def stand_in_for(name):
    if name.startswith("__nv_"):
        return getattr(LIBM, name.removeprefix("__nv_"))
    if name.startswith("host_nvvm."):  # the sizes of the block and the grid are 1, and a barrier does nothing
        return one if re.search(r"\.(ntid|nctaid)\.", name) else zero
    return {"host_from_half": from_half, "host_to_half": to_half, "host_shared_bytes": shared_bytes}.get(name)


def parsed(text):
    for pattern, replacement in FOR_THE_HOST:
        text = re.sub(pattern, replacement, text)
    return llvm.parse_assembly(text + DECLARATIONS)


@functools.cache
def engine_for(modules):
    first, *others = map(parsed, modules)
    for other in others:
        first.link_in(other)
    for function in first.functions:
        if function.is_declaration and (stand_in := stand_in_for(function.name)):
            llvm.add_symbol(function.name, ctypes.cast(stand_in, ctypes.c_void_p).value)
    for variable in first.global_variables:
        if variable.is_declaration:
            llvm.add_symbol(variable.name, SHARED_MEMORY.ctypes.data)
    engine = llvm.create_mcjit_compiler(first, llvm.Target.from_default_triple().create_target_machine(opt=0))
    engine.finalize_object()
    return engine


class CompilingGpu(SimulatedGpu):
    """Compiles each kernel to PTX for an H100, keeps that, and runs the kernel's IR here."""

    limits = Limits(threads=1, blocks=1, busy_blocks=2, shared_bytes=64, tile=4)

    def __init__(self):
        super().__init__()
        self.compiled = []

    def launcher(self, call, operand_count):
        arguments = ((0,) * operand_count, *call.params)
        self.compiled.append(compiler.ptx(call.kernel, arguments, HOPPER)[1].decode())
        name, modules = compiler.llvm_modules(call.kernel, arguments)
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_int64 for _ in words_of(arguments)])
        function = signature(engine_for(tuple(modules)).get_function_address(name))
        return lambda addresses: function(*addresses, *words_of(call.params))
