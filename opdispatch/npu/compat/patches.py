"""Every patch of PyTorch and of other libraries: what a Python back end cannot do through the dispatcher."""

import contextlib
import sys
from collections.abc import Callable
from functools import cache, partial

import torch
import torch.distributed as dist

from opdispatch.npu import peak_parts, torch_internals
from opdispatch.npu.compat import (
    checkpoints,
    compiling,
    cuda,
    distribution,
    formats,
    generators,
    import_hook,
    library_hook,
    patching,
    silent_losses,
    storages,
    tensors,
    torch_npu_api,
    weights,
)
from opdispatch.npu.compat.distributed import wrappers
from opdispatch.npu.compat.patching import Patch, by, on, where_present
from opdispatch.npu.device import origins, requests

_LIKE_FACTORIES = ("empty_like", "zeros_like", "ones_like", "full_like", "rand_like", "randn_like", "randint_like")
_FACTORIES = (
    *torch_internals.factory_names(),
    *_LIKE_FACTORIES,
    *("normal", "hann_window", "hamming_window", "from_file"),
)
_FACTORY_METHODS = ("new_empty", "new_zeros", "new_ones", "new_full", "new_tensor", "new_empty_strided")
_FLOAT_CASTS = ("double", "float", "half", "bfloat16")
_COPYING_METHODS = (
    *("copy_", "clone", "type", "type_as", "new_tensor", "cpu", "tolist", "__setitem__"),
    *("long", "int", "short", "char", "byte", "bool", "cfloat", "cdouble", "chalf"),
)
_INITIALISERS = ("normal_", "uniform_", "zero_", "fill_", "erfinv_", "mul_", "add_", "clamp_", "copy_")
_MEMORY_FUNCTIONS = (
    *("synchronize", "empty_cache", "memory_stats", "reset_peak_memory_stats"),
    *("memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved"),
)


def table() -> list[Patch]:
    """The patches, innermost first: a later one wraps an earlier one of the same attribute."""
    Tensor, Storage = torch.Tensor, torch.UntypedStorage
    return [
        # --compute none
        Patch(on(Tensor, "to"), weights.casting, "a cast of a weight that was never filled takes no memory"),
        Patch(on(Tensor, "clone"), weights.cloning, "a clone of a weight that was never filled takes no memory"),
        Patch(on(Tensor, *_INITIALISERS), weights.initialising, "large weights are not filled on the host"),
        Patch(on(Tensor, "item"), weights.marking_placeholders, "a branch on an unknown value is reported"),
        Patch(checkpoints.openers(), checkpoints.opening, "safetensors loads to the device, and skips large weights"),
        # Tensors
        Patch(on(Tensor, "to"), tensors.moving, "there is one device, and a cast to float64 on it gives float32"),
        Patch(on(Tensor, *_FLOAT_CASTS), tensors.casting_through_to, "these follow the rules of `to`"),
        Patch(on(Tensor, "type"), tensors.typing_through_to, "it follows `to`, and takes torch.npu.FloatTensor"),
        Patch(on(Tensor, "npu"), by(tensors.to_npu), "any index means the one device"),
        Patch(
            on(torch, *_FACTORIES) + on(torch.fft, "fftfreq", "rfftfreq") + on(Tensor, *_FACTORY_METHODS),
            tensors.making,
            "device= may say cuda or any index, and pin_memory= has no allocator",
        ),
        Patch(on(torch, "set_default_device"), tensors.setting_default_device, "it may say cuda or any index"),
        Patch(on(Tensor, "pin_memory"), by(tensors.pinned), "a Python back end has no allocator of pinned memory"),
        Patch(on(Tensor, "is_pinned"), by(torch_internals.is_pinned), "a mark stands for pinned memory"),
        Patch([torch_internals.TENSOR_AS_TEXT], tensors.printing_on_host, "printing launches nothing on the chip"),
        Patch([torch_internals.MAX_POOL_WITH_INDICES], tensors.reporting_indices, "the chip's indices differ"),
        Patch(on(torch.nn.RNNBase, "check_input"), tensors.mixing_in_lstm, "an LSTM's input may be float16"),
        Patch(
            on(torch, *_LIKE_FACTORIES) + on(Tensor, *_FACTORY_METHODS, "type_as", "__setitem__"),
            origins.matching,
            "what they make has its dtype from where their argument's came",
        ),
        # Copies that the script asks for
        Patch(
            on(Tensor, "to", "contiguous"),
            partial(requests.by_method, requests.COPY_IN_FORMAT),
            "their copies are not hidden, and they refuse channels_last",
        ),
        Patch(on(Tensor, *_COPYING_METHODS), partial(requests.by_method, requests.COPY), "their copies are not hidden"),
        Patch(
            on(torch, "clone", "tensor", "as_tensor", "asarray") + on(Storage, "copy_"),
            partial(requests.by_function, requests.COPY),
            "their copies are not hidden",
        ),
        Patch(on(torch, "empty"), partial(requests.by_function, requests.FORMAT), "it refuses channels_last"),
        # Storages
        Patch(on(Storage, "to", "clone"), storages.copying, "a Python back end cannot allocate a bare storage"),
        Patch(on(Storage, "npu"), by(storages.to_npu), "a Python back end cannot allocate a bare storage"),
        Patch(on(Storage, "resize_"), storages.resizing, "sharding resizes storages, which needs an allocator"),
        Patch(torch_internals.STORAGE_FILE_METHODS, storages.on_host, "pickle's format uses a storage's bare address"),
        Patch([torch_internals.STORAGE_LOADERS], storages.with_loader, "torch.load restores npu and cuda storages"),
        # The rest of the device
        Patch(on(torch, "Generator"), by(generators.Generator), "a Python back end has no generator"),
        Patch(on(torch, "compile"), by(compiling.compile_eagerly), "nothing can be compiled for the device"),
        Patch(on(torch.nn.Module, "compile"), by(compiling.report), "nothing can be compiled for the device"),
        Patch(
            where_present(torch.accelerator, *_MEMORY_FUNCTIONS),
            _namesake_in_torch_npu,
            "the device has no C++ allocator",
        ),
        Patch(
            where_present(torch.accelerator, "get_memory_info"),
            by(torch_npu_api.mem_get_info),
            "it has no C++ allocator",
        ),
        Patch(
            [torch_internals.BACKWARD_RUNNER],
            by(torch_internals.run_backward),
            "a backward pass must stay on the calling thread, also for device tensors that outlive the check",
            outlasts_check=True,
        ),
        # The parts of the peak
        Patch([torch_internals.BACKWARD_RUNNER], peak_parts.labelling_gradients, "no op can tell a gradient"),
        Patch(
            [torch_internals.MODULE_CONVERTER, *on(torch.nn.Module, "__setstate__")],
            peak_parts.labelling_module,
            "no hook sees a module's weights moved or copied",
        ),
        Patch([torch_internals.MODULE_CONVERTER], formats.casting_weights, "Conv2d weights get a private format"),
        # CUDA
        Patch(on(torch, "__class__"), by(cuda.TorchModule), 'torch.device("cuda") gives the device'),
        Patch(on(torch.cuda, "__class__"), by(cuda.CudaModule), "the script sees CUDA, and libraries do not"),
        Patch([torch_internals.CUDA_INITIALISER], cuda.reporting_real_use, "a use that was not redirected is reported"),
        Patch(on(Tensor, "cuda"), by(cuda.to_cuda), "it goes to the device"),
        Patch(on(Tensor, "is_cuda"), cuda.believing_script, "it is true of what went to cuda, or else reported"),
        Patch(on(torch, "set_default_tensor_type"), cuda.setting_default_type, "it may name torch.cuda.FloatTensor"),
        Patch(on(torch.autocast, "__init__"), partial(silent_losses.noting_if_off, "autocast"), "it may be off"),
        Patch(on(torch.GradScaler, "__init__"), partial(silent_losses.noting_if_off, "GradScaler"), "it may be off"),
        Patch(
            on(torch.autocast, "__exit__") + on(torch.GradScaler, "scale"),
            silent_losses.reporting_if_off,
            "one that is on only with CUDA is reported when it is used",
        ),
        Patch(on(torch.autocast, "__init__"), cuda.starting_autocast, "it may say cuda"),
        Patch(on(torch.GradScaler, "__init__"), cuda.starting_scaler, "it may say cuda, and does by default"),
        Patch(on(torch.amp, "custom_fwd", "custom_bwd"), cuda.decorating_for_amp, "they may say cuda"),
        # Several devices
        Patch(on(torch.nn.DataParallel, "forward"), by(wrappers.forward_unsplit), "a process has one device"),
    ]


def distributed_table(after_new_group: Callable[[], None]) -> list[Patch]:
    """For a PyTorch that was built with torch.distributed."""
    from opdispatch.npu.compat.distributed import creation, lone_rank
    from opdispatch.npu.torch_internals import distributed

    return [
        Patch(on(dist, "is_hccl_available"), by(lambda: True), "torch_npu adds it"),
        Patch([distributed.GROUP_MAKER], partial(creation.making_group, after_new_group), "our group stands for hccl"),
        Patch(distributed.INITIALISERS, creation.initialising, "--world-size replaces the rank and the store"),
        Patch([distributed.RENDEZVOUS], creation.meeting_nobody, "under --world-size there is nobody to wait for"),
        Patch([distributed.UNPICKLER], lone_rank.unpickling, "under --world-size no object comes from another rank"),
        Patch(
            on(dist, "broadcast_object_list", "scatter_object_list"),
            lone_rank.sharing_objects,
            "nor does such an object's length",
        ),
        Patch(
            on(sys.modules["torch.multiprocessing.spawn"], "start_processes")
            + on(torch.multiprocessing, "start_processes"),
            creation.spawning_first_rank,
            "--world-size runs rank 0 alone",
        ),
        Patch(on(dist.DeviceMesh, "__init__"), wrappers.meshing_on_device, "it may say cuda"),
        Patch(
            on(torch.nn.parallel.DistributedDataParallel, "__init__"),
            wrappers.wrapping_on_one_device,
            "any index means the one device, and the reducer needs pinned memory",
        ),
    ]


def sharding_table() -> list[Patch]:
    """These wait for the first process group, as their modules are slow to import."""
    from torch.distributed.fsdp import FullyShardedDataParallel

    from opdispatch.npu.compat.distributed import lone_rank, seeds
    from opdispatch.npu.torch_internals import distributed

    tracker_class, tracker = distributed.sharding_attributes()
    link, validator = distributed.checkpoint_attributes()
    return [
        Patch([link], lone_rank.checkpointing_alone, "under --world-size rank 0 writes all that it holds"),
        Patch([validator], lone_rank.allowing_missing_shards, "under --world-size the other shards do not exist"),
        Patch([tracker_class], by(seeds.ShardSeeds), "the device's generator has no offset to give each shard"),
        Patch([tracker], by(None), "the one that a check makes ends with it"),
        Patch(on(torch_npu_api, "current_device"), wrappers.first_for_pytorch, "sharding compares devices' indices"),
        Patch(on(FullyShardedDataParallel, "__init__"), wrappers.sharding_on_one_device, "any index means the device"),
    ]


def _namesake_in_torch_npu(original: requests.Function) -> requests.Function:
    return getattr(torch_npu_api, original.__name__)


def apply(stack: contextlib.ExitStack) -> None:
    """Apply the table, and let `torch_npu` be imported, until the stack closes."""
    stack.enter_context(import_hook.importable())
    stack.enter_context(distribution.recorded())
    stack.enter_context(library_hook.patching_libraries())
    patching.apply(table(), stack)
    if not dist.is_available():
        return

    @cache
    def prepare_for_sharding() -> None:
        torch_internals.register_sharding_copies()
        patching.apply(sharding_table(), stack)

    patching.apply(distributed_table(prepare_for_sharding), stack)
    if dist.is_initialized():
        prepare_for_sharding()
