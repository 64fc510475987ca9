"""The CUDA back end: a kernel for each pass and each indexing routine, and the host for every other step."""

import collections
import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from opdispatch.core import arrays
from opdispatch.core.dtypes import ITEMSIZE, NOT_IN_NUMPY
from opdispatch.core.specs import TensorSpec
from opdispatch.kernels.cuda.calls import VECTOR_BYTES, CallMaker, Placing
from opdispatch.kernels.cuda.gathers import FLAG_BYTES
from opdispatch.kernels.cuda.passes import pass_calls
from opdispatch.kernels.cuda.routines import INDEX_DTYPES, ROUTINES
from opdispatch.kernels.formulas import Formula
from opdispatch.kernels.jobs import Operand
from opdispatch.planning.ir import Compute, Plan, Value
from opdispatch.runtime.backends.base import Action, Slots
from opdispatch.runtime.backends.cuda.foreign import DLPACK_CUDA
from opdispatch.runtime.backends.cuda.gpu import NO_STREAM, OUR_STREAM, Gpu
from opdispatch.runtime.backends.device_arrays import HOST, DeviceArray, DeviceBackend, cached_spec
from opdispatch.runtime.backends.host_operands import with_host_operands
from opdispatch.runtime.backends.host_steps import host_action
from opdispatch.runtime.fusion import Pass, Step
from opdispatch.traces.recording import note_transfer

WORD_BYTES = 8
Place = tuple[int, int]  # an array's position in a list, and a byte offset into that array


class _Allocation:
    """Memory of ours, which is freed when the last array lets go of it."""

    def __init__(self, gpu: Gpu, nbytes: int) -> None:
        self.address = gpu.allocate(max(nbytes, 1))
        self.other_streams: set[int] = set()  # of the consumers that may still be using it then
        weakref.finalize(self, self._free, gpu, self.address, self.other_streams).atexit = False

    @staticmethod
    def _free(gpu: Gpu, address: int, other_streams: set[int]) -> None:
        gpu.free(address, wait_for_all_streams=bool(other_streams))  # those streams may be gone, so cannot be asked


class _Number:
    """A scalar. It stays on the host, and travels among a kernel's arguments."""

    def __init__(self, value: np.ndarray) -> None:
        self.value = value
        self.bits = int.from_bytes(value.tobytes(), "little", signed=True)


def _operand(x: Value | TensorSpec) -> Operand:
    return Operand(x.shape, x.strides, x.dtype)


class CudaBackend(DeviceBackend):
    def __init__(self, gpu: Gpu, ordinal: int) -> None:
        self.gpu = gpu
        self.name = f"cuda:{ordinal}"
        self.dlpack_device = (DLPACK_CUDA, ordinal)
        self._borrowed: collections.deque[tuple[Callable[[], bool], list[Any]]] = collections.deque()
        self._borrowed_lock = threading.RLock()
        self._clear_flags: list[DeviceArray] = []
        self._copier = functools.lru_cache(256)(self._new_copier)

    def adapt(self, plan: Plan) -> Plan:
        return with_host_operands(plan)  # the routines that it serves all run on the host

    def actions(self, step: Step, slots: Slots) -> list[Action]:
        if isinstance(step, Pass) and step.outputs[0].size == 0:
            return []
        action = None
        if step.core != "AiCpu":
            action = self._pass_action(step, slots) if isinstance(step, Pass) else self._routine_action(step, slots)
        return [action or host_action(step, slots, self, self._fetch)]

    def _pass_action(self, step: Pass, slots: Slots) -> Action | None:
        (target,) = step.outputs
        calls = pass_calls(step.formula, [_operand(x) for x in step.inputs], _operand(target), self.gpu.limits)
        return calls and self._kernel_action(calls, _places([*step.inputs, target], slots))

    def _routine_action(self, step: Compute, slots: Slots) -> Action | None:
        given = (*step.inputs, *step.outputs)
        if not isinstance(step.routine, str) or step.routine not in ROUTINES or any(x.size == 0 for x in given):
            return None
        routine = ROUTINES[step.routine]
        operands = [given[position] for position in routine.order]
        if operands[0].dtype not in INDEX_DTYPES:
            return None
        calls = routine.calls(*map(_operand, operands), limits=self.gpu.limits, **step.params)
        if calls is None:
            return None
        places = _places(operands, slots)
        if not step.outputs:
            return self._check_action(calls, places, step, slots)
        return self._with_numbers_in_memory(self._kernel_action(calls, places), places)

    def _kernel_action(self, calls: CallMaker, places: Sequence[Place]) -> Action:
        launcher = functools.cache(lambda placings: self.gpu.launcher(calls(placings), len(places)))
        by_value, aligned, unaligned = Placing.BY_VALUE, Placing.ALIGNED, Placing.UNALIGNED

        def run(held: list[Any]) -> None:
            addresses, placings = [], []
            for slot, offset in places:
                array = held[slot]
                if type(array) is _Number:
                    addresses.append(array.bits)
                    placings.append(by_value)
                else:
                    address = array.address + offset
                    addresses.append(address)
                    placings.append(unaligned if address % VECTOR_BYTES else aligned)
            launcher(tuple(placings))(addresses)

        return run

    def _with_numbers_in_memory(self, action: Action, places: Sequence[Place]) -> Action:
        """Only passes take operands by value."""

        def run(held: list[Any]) -> None:
            in_memory = list(held)
            for slot, _ in places:
                if type(held[slot]) is _Number:
                    in_memory[slot] = self._written(held[slot].value)
            action(in_memory)

        return run

    def _check_action(self, calls: CallMaker, places: Sequence[Place], step: Step, slots: Slots) -> Action:
        """It waits for the verdict, so that no later step has been queued when an index is refused."""
        flag_place = (-1, 0)
        check = self._with_numbers_in_memory(self._kernel_action(calls, [*places, flag_place]), places)

        def run(held: list[Any]) -> None:
            verdict = np.zeros(FLAG_BYTES, np.uint8)
            try:
                flag = self._clear_flags.pop()
            except IndexError:
                flag = self._written(verdict)
            check([*held, flag])
            self.gpu.read(flag.address, verdict)
            if verdict.any():  # the host meets the same index, and raises an error with it
                host_action(step, slots, self, self._fetch)(held)
            else:
                self._clear_flags.append(flag)

        return run

    def allocator(self, spec: TensorSpec) -> Callable[[], DeviceArray]:
        contiguous, nbytes = cached_spec(spec.shape, spec.dtype), spec.nbytes

        def allocate() -> DeviceArray:
            memory = _Allocation(self.gpu, nbytes)
            return DeviceArray(self, memory.address, contiguous, memory)

        return allocate

    def upload(self, value: Any, dtype: np.dtype, /) -> Any:
        array = np.array(value, dtype)
        return _Number(array) if array.size == 1 and array.itemsize <= WORD_BYTES else self._written(array)

    def _written(self, array: np.ndarray) -> DeviceArray:
        source, start = arrays.span(array)
        memory = _Allocation(self.gpu, source.nbytes)
        if source.nbytes:
            self.gpu.write(memory.address, source)
        return DeviceArray(self, memory.address + start, arrays.spec_of(array), memory)

    def from_host(self, array: np.ndarray) -> DeviceArray:
        copy = self._written(array)
        note_transfer(HOST, self.name, copy.span()[0].size)
        return copy

    def to_host(self, array: DeviceArray) -> np.ndarray:
        source, start = array.span()
        memory = np.empty(source.size, np.uint8)
        if source.size:
            self.gpu.read(source.address, memory)
        note_transfer(self.name, HOST, source.size)
        return arrays.view(memory, start, array.shape, array.spec.strides, array.dtype)

    def _fetch(self, held: DeviceArray | _Number) -> np.ndarray:
        return held.value if isinstance(held, _Number) else self.to_host(held)

    def copy(self, source: DeviceArray, target: DeviceArray) -> None:
        if target.size:
            self._copier(source.spec, target.spec)([source, target])

    def _new_copier(self, source: TensorSpec, target: TensorSpec) -> Action:
        calls = pass_calls(Formula("copy", target.dtype, (0,)), [_operand(source)], _operand(target), self.gpu.limits)
        assert calls is not None
        return self._kernel_action(calls, [(0, 0), (1, 0)])

    @contextlib.contextmanager
    def using(self, used: Sequence[DeviceArray]) -> Iterator[None]:
        streams = {array.queue() for array in used if array.queue} - {OUR_STREAM}
        for stream in streams - {NO_STREAM}:
            self.gpu.order(stream, OUR_STREAM)
        try:
            yield
        finally:
            for stream in streams - {NO_STREAM}:
                self.gpu.order(OUR_STREAM, stream)
            if NO_STREAM in streams:  # its later work cannot be made to wait, so the host waits
                self.gpu.synchronize()
            self._release_finished()
            if owners := [array.owner for array in used if array.queue is not None]:
                self._borrowed.append((self.gpu.milestone(), owners))

    def _release_finished(self) -> None:
        with self._borrowed_lock:
            while self._borrowed and self._borrowed[0][0]():
                self._borrowed.popleft()

    def synchronize(self) -> None:
        self.gpu.synchronize()
        self._release_finished()

    def hand_over(self, array: DeviceArray, stream: int | None) -> None:
        producers_stream = array.queue() if array.queue else OUR_STREAM
        if producers_stream not in (OUR_STREAM, NO_STREAM):
            self.gpu.order(producers_stream, OUR_STREAM)
        if stream in (None, 0, OUR_STREAM):
            return
        if stream != NO_STREAM:
            self.gpu.order(OUR_STREAM, stream)
        if isinstance(array.owner, _Allocation):
            array.owner.other_streams.add(stream)

    def array_interface(self, array: DeviceArray) -> dict[str, Any]:
        if array.spec.dtype in NOT_IN_NUMPY:
            raise AttributeError(f"__cuda_array_interface__ has no {array.spec.dtype}; use DLPack")
        self.hand_over(array, NO_STREAM)  # the consumer orders its own stream
        strides = tuple(stride * ITEMSIZE[array.spec.dtype] for stride in array.spec.strides)
        return {
            "version": 3,
            "shape": array.shape,
            "typestr": array.dtype.str,
            "strides": None if array.flags.c_contiguous else strides,
            "data": (array.address if array.size else 0, not array.writeable),
            "stream": OUR_STREAM,
        }


def _places(operands: Sequence[Value], slots: Slots) -> list[Place]:
    return [(slots[x.buffer], x.offset * ITEMSIZE[x.dtype]) for x in operands]
