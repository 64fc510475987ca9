"""The `npu` device inside PyTorch. Every private name of PyTorch's is in this package, and nowhere else.

A device tensor is a plain torch.Tensor whose storage points at a host storage, so views, autograd, parameters and
decompositions are PyTorch's own. A kernel works on host aliases of its arguments.
"""

import copy
import functools
import warnings
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import torch
import torch.jit._builtins
from torch.utils import _device, _pytree

from opdispatch.npu.torch_internals import versions
from opdispatch.npu.torch_internals.memory import META as META
from opdispatch.npu.torch_internals.memory import Layout as Layout
from opdispatch.npu.torch_internals.memory import Memory as Memory
from opdispatch.npu.torch_internals.memory import Mould as Mould
from opdispatch.npu.torch_internals.memory import adopt as adopt
from opdispatch.npu.torch_internals.memory import adopt_as as adopt_as
from opdispatch.npu.torch_internals.memory import alias as alias
from opdispatch.npu.torch_internals.memory import device_storage as device_storage
from opdispatch.npu.torch_internals.memory import has_memory as has_memory
from opdispatch.npu.torch_internals.memory import is_on_device as is_on_device
from opdispatch.npu.torch_internals.memory import memories_under as memories_under
from opdispatch.npu.torch_internals.memory import memory_of as memory_of
from opdispatch.npu.torch_internals.memory import mould_of as mould_of
from opdispatch.npu.torch_internals.memory import on_host as on_host
from opdispatch.npu.torch_internals.memory import plain_empty as plain_empty
from opdispatch.npu.torch_internals.memory import point as point
from opdispatch.npu.torch_internals.memory import resize as resize

aten = torch.ops.aten

# The dispatch keys of the device.
KEY = "PrivateUse1"
AUTOGRAD_KEY = "AutogradPrivateUse1"
AUTOCAST_KEY = "AutocastPrivateUse1"
SPARSE_KEY = "SparsePrivateUse1"

_CPU = torch._C.DispatchKey.CPU
_libraries: dict[str, Any] = {}
_lasting: set[tuple[str, str]] = set()  # the names and dispatch keys that `register` was given

# The classes themselves. Under a check, `torch.device` and `torch.Generator` may give stand-ins.
Device = torch._C.device
RealGenerator = torch._C.Generator


# As they are without the patches of a check.
plain_empty_strided = torch._C._VariableFunctions.empty_strided
plain_full = torch._C._VariableFunctions.full
plain_contiguous = torch._C.TensorBase.contiguous

no_torch_function = torch._C.DisableTorchFunction
below_autograd = torch._C._AutoDispatchBelowAutograd
no_autocast = torch._C._DisableAutocast
is_autocasting = torch._C._is_any_autocast_enabled
next_node: Callable[[], int] = torch._C._autograd._get_sequence_nr  # the number that the next autograd node will get

lacks_kernel = versions.lacks_kernel
direct_cpu_kernel = versions.direct_cpu_kernel

read_scalar = aten._local_scalar_dense.default
unfused_attention = aten._scaled_dot_product_attention_math

tree_flatten = _pytree.tree_flatten
tree_leaves = _pytree.tree_leaves
tree_unflatten = _pytree.tree_unflatten
tree_map_only = _pytree.tree_map_only


class Attribute(NamedTuple):
    """Something that a patch replaces."""

    owner: Any
    name: str


BACKWARD_RUNNER = Attribute(torch.autograd, "_engine_run_backward")
CUDA_INITIALISER = Attribute(torch.cuda, "_lazy_init")
DEVICE_CONTEXT_INITIALISER = Attribute(_device.DeviceContext, "__init__")
MAX_POOL_WITH_INDICES = Attribute(torch._C._nn, "max_pool2d_with_indices")
MODULE_CONVERTER = Attribute(torch.nn.Module, "_apply")
STORAGE_FILE_METHODS = [Attribute(torch.UntypedStorage, name) for name in ("_write_file", "_set_from_file")]
STORAGE_LOADERS = Attribute(torch.serialization, "_package_registry")
TENSOR_AS_TEXT = Attribute(torch._tensor_str, "_tensor_str")


def run_backward(*args: Any, **kwargs: Any) -> Any:
    """On a thread of the engine's, a backward pass would miss the open traces and sometimes abort."""
    with torch.autograd.set_multithreading_enabled(False):
        return torch.autograd.graph._engine_run_backward(*args, **kwargs)


def install(module: ModuleType) -> None:
    """Name the device. PyTorch cannot undo this."""
    versions.set_up_device("npu", module)
    _libraries.update({name: torch.library.Library(name, "IMPL") for name in ("aten", "c10d", "_")})
    # With this, `parameter.data = ...` may change the device, so Module.to keeps tied weights tied.
    for key in (KEY, AUTOGRAD_KEY):
        register("_has_compatible_shallow_copy_type", lambda first, second: first.layout == second.layout, key)


def register(name: str, kernel: Callable[..., Any], key: str = KEY) -> None:
    _lasting.add((name, key))
    namespace, _, name = name.rpartition("::")
    versions.register_over(_libraries[namespace or "aten"], name, kernel, key)


def replace_routes(kernels: dict[tuple[str, str], Callable[..., Any]]) -> None:
    """Withdraw the kernels of the last call, and enter these by overload and key. One given to `register` prevails."""
    if "routes" in _libraries:
        _libraries["routes"]._destroy()
    _libraries["routes"] = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch warns when a kernel is replaced
        for (name, key), kernel in kernels.items():
            if (name, key) not in _lasting:
                _libraries["routes"].impl(name, kernel, key)


def define(name: str, schema: str, kernel: Callable[..., Any]) -> Any:
    """Make an operator whose one kernel serves every device and autograd. Gives its parsed schema."""
    namespace, _, overload = name.partition("::")
    library = _libraries[name] = torch.library.Library(namespace, "FRAGMENT")
    library.m.define(overload + schema)  # the public method looks the name up, which may be what led here
    library.impl(overload, kernel, "CompositeImplicitAutograd")
    return torch._C.parse_schema(name + schema)


def defined_packet(namespace: str, name: str) -> Any:
    """`torch.ops.NAMESPACE.NAME`, found without the namespace that `serve_namespace` made."""
    return getattr(torch._ops._OpNamespace(namespace), name)


def as_packet(function: Callable[..., Any]) -> Any:
    """A function that can also be called as an operator's default overload."""
    packet: Any = functools.partial(function)
    packet.default = function
    return packet


def serve_namespace(namespace: str, find: Callable[[str], Any]) -> None:
    """Have `torch.ops.NAMESPACE` ask `find` at each look-up. Where that gives None, PyTorch's own ops are searched."""

    class Namespace(torch._ops._OpNamespace):
        def __getattr__(self, name: str) -> Any:
            return find(name) or super().__getattr__(name)

    setattr(torch.ops, namespace, Namespace(namespace))


def collectives() -> list[str]:
    """The ops of torch.distributed."""
    return [name for name in torch._C._dispatch_get_registrations_for_dispatch_key(KEY) if name.startswith("c10d::")]


def register_sharding_copies() -> None:
    versions.register_sharding_copies(KEY)


def register_fallback(kernel: Callable[..., Any], key: str = KEY) -> None:
    _libraries["_"].fallback(kernel, key)


def mark(storage: torch.UntypedStorage, name: str) -> None:
    """Give a storage an attribute that lasts as long as any tensor over it."""
    setattr(storage, name, True)
    versions.keep_attributes(storage)


def mark_pinned(tensor: torch.Tensor) -> torch.Tensor:
    """A Python back end has no allocator of pinned memory, so a mark on ordinary memory stands for it."""
    mark(tensor.untyped_storage(), "is_marked_pinned")
    return tensor


def is_pinned(tensor: torch.Tensor, device: Any = None) -> bool:
    return tensor.layout == torch.strided and hasattr(tensor.untyped_storage(), "is_marked_pinned")


@functools.cache
def pin_for_reducer() -> None:
    """DDP's C++ asks for pinned memory when it looks for unused parameters. This slows the CPU's op, so it is late."""
    original = versions.host_empty_strided()

    def empty_strided(*args: Any, pin_memory: bool = False, **kwargs: Any) -> torch.Tensor:
        tensor = original(*args, **kwargs)
        return mark_pinned(tensor) if pin_memory else tensor

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch warns when a kernel is replaced
        register("empty_strided", empty_strided, "CPU")
        register("is_pinned", is_pinned, "CPU")


_device_generators: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()  # by address


class DeviceGenerator(torch.Generator):
    """A CPU generator underneath, which is what the kernels need."""

    def __init__(self) -> None:
        _device_generators[self._cdata] = self

    def __reduce__(self) -> tuple[Any, ...]:
        _class, _device, state = super().__reduce__()
        return DeviceGenerator, (), state

    @property
    def device(self) -> Any:
        return Device("npu", 0)

    def clone_state(self) -> "DeviceGenerator":
        return copy.copy(self)


def as_given(generator: Any) -> Any:
    """The script's own object. PyTorch hands a kernel a new one, which is always the CPU's."""
    return _device_generators.get(generator._cdata, generator)


def overload(name: str) -> Any:
    """An aten overload by name, or None if this version of PyTorch lacks it."""
    packet, _, variant = name.partition(".")
    overloads = getattr(aten, packet, None)
    return getattr(overloads, variant or "default", None)


def cpu_kernel(op: Any) -> Callable[..., Any]:
    """The code that a CPU tensor would reach, for ops whose code there serves any device."""
    key = _CPU if op.has_kernel_for_dispatch_key(_CPU) else torch._C.DispatchKey.CompositeExplicitAutograd
    return functools.partial(op._op_dk, key)


def has_host_kernel(name: str) -> bool:
    return torch._C._dispatch_has_computed_kernel_for_dispatch_key(name, "CPU")


def own_parameters(module: torch.nn.Module) -> list[torch.Tensor | None]:
    """Without those of its children, and whatever its class has made of `parameters`."""
    return list(vars(module).get("_parameters", {}).values())


def current_node() -> int | None:
    """The number of the autograd node whose backward is running."""
    node = torch._C._current_autograd_node()
    return None if node is None else node._sequence_nr()


def is_in_backward_of_copy() -> bool:
    """Whether the running autograd node undoes a copy or a cast: CopyBackwards, CopySlices or ToCopyBackward."""
    node = torch._C._current_autograd_node()
    return node is not None and "Copy" in node.name()


def unscales_for_itself(optimizer: Any) -> bool:
    """Whether a GradScaler leaves the scale and the overflows to this optimiser, as it does to a fused one."""
    return getattr(optimizer, "_step_supports_amp_scaling", False)


def end_scaled_iteration(scaler: Any) -> tuple[torch.Tensor, torch.Tensor, list[torch.Tensor]]:
    """Ready a GradScaler for the next iteration. Gives its scale, its count of good steps and its overflow flags."""
    scale, good_steps = scaler._check_scale_growth_tracker("update")
    by_optimizer = scaler._per_optimizer_states
    flags = [flag for each in by_optimizer.values() for flag in each["found_inf_per_device"].values()]
    by_optimizer.clear()
    return scale, good_steps, flags


def installed_device_name() -> str | None:
    """The name of the device that has taken PyTorch's one place for a back end, if any has."""
    name = torch._C._get_privateuse1_backend_name()
    return None if name == "privateuseone" else name


def without_wrapper(function: Any) -> Callable[..., Any]:
    """The C++ function behind an overload, or a plain function itself."""
    return function._op if type(function) is torch._ops.OpOverload else function


def schema_of(function: Any) -> Any:
    """An overload's schema, or None for a plain function."""
    return getattr(function, "_schema", None)


def takes_numbers_as_tensors(name: str) -> bool:
    return torch._C._should_allow_numbers_as_tensors(name)


def factory_names() -> list[str]:
    """The functions of `torch` that follow the default device. PyTorch lists them once, so ask before patching."""
    return [function.__name__ for function in _device._device_constructors() if function.__name__ in vars(torch)]


def torchscript_builtins() -> dict[int, str]:
    """TorchScript's own table, from a function's id to its aten op."""
    return torch.jit._builtins._get_builtin_table()


def device_and_dtype_of_to(*args: Any, copy: bool = False, **kwargs: Any) -> tuple[Any, Any]:
    """What these arguments of `Tensor.to` name. Either may be None."""
    device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
    return device, dtype


def storage_loader(restore: Callable[[Any, str], Any]) -> tuple[Any, ...]:
    """An entry for STORAGE_LOADERS that is asked first when loading, and has no say in saving."""
    priority = 0
    return priority, lambda storage: None, restore
