"""The aten ops round which torch_npu does more than pass their arguments on."""

from collections.abc import Callable
from typing import Any

import torch

from opdispatch import registry
from opdispatch.npu import state
from opdispatch.npu.mapping import facts
from opdispatch.npu.mapping.calls import Aten, Call, Host, dtype_name, like
from opdispatch.npu.mapping.standard import Arguments, Steps, as_they_are, host_fallback, standard, strays, uploaded
from opdispatch.registry.facts import Architecture
from opdispatch.reports.session import Note

Adapter = Callable[[Aten, Arguments, Architecture], Steps]
ADAPTERS: dict[str, Adapter] = {}  # by overload, or by op in any form

_MASKED_FILL_DTYPES = (torch.float32, torch.float16, torch.bfloat16, torch.int8, torch.int32, torch.int64, torch.bool)


def adapts(names: str) -> Callable[[Adapter], Adapter]:
    def register(adapter: Adapter) -> Adapter:
        ADAPTERS.update(dict.fromkeys(names.split(), adapter))
        return adapter

    return register


def steps_of(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    if aten.is_fallback:
        yield host_fallback(aten, arguments)
    elif adapter := ADAPTERS.get(aten.overload) or ADAPTERS.get(aten.base):
        yield from adapter(aten, arguments, arch)
    elif aten.calls:
        yield from standard(aten, arguments, arch)
    else:
        yield Note("not_modelled", f"opdispatch has no facts on what {aten.name} launches")


def _finishing(steps: Steps, finish: Callable[..., Any] | None) -> Steps:
    return (step._replace(finish=finish) if isinstance(step, Call) and step.finish else step for step in steps)


def _is_mask(index: Any) -> bool:
    return index is not None and index.dtype in (torch.bool, torch.uint8)


def _indices(given: list[Any], prepared: list[Any]) -> Steps:
    """The calls that turn masks into indices of one dtype, which are added to `prepared`."""
    for index in uploaded(given):
        if _is_mask(index):
            yield Call("NonzeroV2", [index], by_dtype=True)
            found = like((index.numel(), index.dim()), torch.int64) if index.is_meta else index.nonzero()
            prepared += found.T.contiguous().unbind()
        else:
            prepared.append(index)
    if len({index.dtype for index in prepared if index is not None}) > 1:
        for position, index in enumerate(prepared):
            if index is not None and index.dtype == torch.int32:
                yield Call("Cast", [index, torch.int64], is_hidden=True)
                prepared[position] = index.long()


@adapts("index.Tensor")
def _index(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    indices: list[Any] = []
    yield from strays(aten, arguments, ["self"], "Index")
    yield from _indices(arguments["indices"], indices)
    yield Call("Index", [uploaded(arguments["self"]), indices], finish=as_they_are)


def is_masked_fill(arguments: Arguments) -> bool:
    """Whether torch_npu makes one of an indexed assignment."""
    x, given, values = uploaded(arguments["self"]), arguments["indices"], uploaded(arguments["values"])
    is_one_mask = len(given) == 1 and isinstance(given[0], torch.Tensor) and _is_mask(given[0])
    is_fill = values.numel() == 1 and x.dtype in _MASKED_FILL_DTYPES and values.dtype in _MASKED_FILL_DTYPES
    return is_one_mask and is_fill and not arguments["accumulate"]


@adapts("_index_put_impl_")
def _index_put(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    x, given, values = uploaded(arguments["self"]), arguments["indices"], uploaded(arguments["values"])
    if not (x.numel() and values.numel()):
        return
    yield from strays(aten, arguments, ["self"], "IndexPutImpl")
    if is_masked_fill(arguments):
        mask = given[0].bool()[(..., *[None] * (x.dim() - given[0].dim()))]
        value = 0 if values.is_meta else Host(values.reshape(()))
        yield Call("InplaceMaskedFillScalar", [x, mask, value], finish=as_they_are)
        return
    if isinstance(arguments["values"], Host):
        message = "the values of an indexed assignment are on the CPU, and torch_npu does not upload them"
        yield Note("refused", message, 'move them with .to("npu")', "IndexPutImpl")
    indices: list[Any] = []
    yield from _indices(given, indices)
    yield Call("IndexPutImpl", [x, indices, values, arguments["accumulate"]], finish=as_they_are)


@adapts("nll_loss_forward nll_loss_backward")
def _nll_loss(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    x = uploaded(arguments["self"])
    if arguments["weight"] is None:
        arguments = arguments | {"weight": torch.ones(x.shape[-1:], dtype=x.dtype, device="cpu")}
        yield Call("InplaceOne", [arguments["weight"]])

    def finish(*results: Any) -> Any:
        return [x.new_zeros(()) if result is None else result for result in results]

    yield from _finishing(standard(aten, arguments, arch), finish)


@adapts("ones ones_like")
def _ones(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    model = arguments.get("out", uploaded(arguments.get("self")))
    dtype = arguments.get("dtype") or (torch.get_default_dtype() if model is None else model.dtype)
    yield Call("InplaceOne", [like(arguments["size"] if aten.base == "ones" else model.shape, dtype)])


@adapts("ceil ceil_ round round_ trunc trunc_")
def _rounding(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    x = uploaded(arguments["self"])
    if x.is_floating_point() or x.is_complex():
        yield from standard(aten, arguments, arch)
    elif "self" not in aten.written:
        yield Call("InplaceCopy", [like(x.shape, x.dtype), x])


@adapts("gelu gelu_backward")
def _gelu(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    if arguments["approximate"] == "none" or facts.on_chip("Gelu", arch) != "Gelu":
        yield from standard(aten, arguments, arch)
        return
    message = f"{aten.calls[0]} is not told approximate='tanh', so the chip uses its own formula"
    yield Note("precision", message, "set TORCH_NPU_USE_COMPATIBLE_IMPL=1, which selects GeluV2", aten.calls[0])
    yield from _finishing(standard(aten, arguments, arch), None)


@adapts("var std")
def _variance(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    correction = 1 if arguments["correction"] is None else arguments["correction"]
    if correction % 1:
        yield host_fallback(aten, arguments, "torch_npu takes only a whole correction in")
    else:
        yield from standard(aten, arguments | {"correction": int(correction)}, arch)


@adapts("scatter_reduce scatter_reduce_")
def _scatter_reduce(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    is_plain_sum = (arguments["reduce"], arguments["include_self"]) == ("sum", True)
    is_float32 = uploaded(arguments["self"]).dtype == torch.float32
    if is_plain_sum and is_float32 and facts.holds("native_float32_scatter_sum", arch):
        yield from standard(aten, arguments, arch)
    else:
        yield host_fallback(aten, arguments, "torch_npu has no kernel for this mode or dtype of")


@adapts("repeat_interleave.self_int repeat_interleave.self_Tensor")
def _repeat_interleave(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    dim = [] if arguments["dim"] is None else [arguments["dim"]]
    args = [uploaded(arguments["self"]), uploaded(arguments["repeats"]), *dim, arguments["output_size"]]
    yield from strays(aten, arguments, aten.tensors, aten.calls[0])
    yield Call(aten.calls[0] if dim else aten.calls[0].removesuffix("WithDim"), args, finish=as_they_are)


@adapts("one_hot")
def _one_hot(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    x, count = arguments["self"], arguments["num_classes"]
    if count < 0:
        yield Call("Max", [x])
        count = int(x.max()) + 1 if x.numel() and not x.is_meta else 1
    yield Call("OneHot", [x, count], finish=as_they_are)


@adapts("count_nonzero")
def _count_nonzero(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    yield Call("NeScalar", [arguments["self"], 0])
    yield Call("ReduceSum", [like(arguments["self"].shape, torch.bool), arguments["dim"]])


@adapts("isin.Tensor_Tensor isin.Tensor_Tensor_out")
def _isin(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    elements, tests = uploaded(arguments["elements"]), uploaded(arguments["test_elements"])
    yield from strays(aten, arguments, aten.tensors, "EqTensor")
    if tests.numel() < int(10 * elements.numel() ** 0.145):
        compare, reduce = ("NeTensor", "All") if arguments["invert"] else ("EqTensor", "Any")
        yield Call(compare, [elements.unsqueeze(-1), tests.flatten()])
        yield Call(reduce, [like((*elements.shape, tests.numel()), torch.bool), [-1]])
        return
    if not arguments["assume_unique"]:
        yield from (Call("Unique", [each], by_dtype=True) for each in (elements, tests))
    joined = like([elements.numel() + tests.numel()], torch.result_type(elements, tests))
    yield Call("Sort", [joined, True])


@adapts("native_dropout native_dropout_backward")
def _dropout(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    x, is_forward = next(iter(arguments.values())), "p" in arguments
    if is_forward and facts.on_chip("DropoutDoMask", arch) != "DropoutDoMask":
        yield Call(facts.on_chip("DropoutDoMask", arch), [x], by_dtype=True)
    else:
        packed_bits = like([-(-x.numel() // 128) * 16], torch.uint8)
        yield Call("DropoutDoMask", [x, packed_bits, arguments.get("p", 0.5)])


@adapts("mm bmm matmul addmm")
def _product(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    dtypes = {uploaded(arguments[name]).dtype for name in aten.tensors}
    steps = standard(aten, arguments, arch)
    # torch_npu gives a mixed product its first operand's dtype, where aclnn's own default is the promoted one.
    yield from steps if len(dtypes) == 1 else _finishing(steps, None)


@adapts("max_pool2d_with_indices")
def _max_pool(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    def finish(pooled: torch.Tensor, indices: torch.Tensor) -> Any:
        """The backward op runs in PyTorch, which wants its own indices. Our mask holds their bytes."""
        return pooled, (indices.view(torch.int32) if indices.dtype == torch.int8 else indices).long()

    yield from _finishing(standard(aten, arguments, arch), None if aten.outs else finish)


@adapts("convolution convolution_backward")
def _convolution(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    allowed = state.config.allow_internal_format
    if len(arguments["stride"]) < 3 and (facts.holds("private_formats", arch) if allowed is None else allowed):
        message = "with private formats allowed, convolution takes the aclop path; this report shows the aclnn one"
        yield Note("not_modelled", message, "set torch.npu.config.allow_internal_format = False")
    yield from standard(aten, arguments, arch)


def is_fused_foreach(aten: Aten, arguments: Arguments, arch: Architecture) -> bool:
    """Whether a `_foreach` op passes PyTorch's fast-path test, and torch_npu then calls one aclnn op."""
    lists = [value for value in arguments.values() if isinstance(value, list) and isinstance(value[0], torch.Tensor)]
    dtype = lists[0][0].dtype
    for tensors in zip(*lists, strict=False):
        first = tensors[0]
        is_alike = all(
            (x.is_npu, x.dtype, x.shape, x.stride()) == (True, dtype, first.shape, first.stride()) for x in tensors
        )
        if not (is_alike and torch.ops.aten.is_non_overlapping_and_dense(first)):
            return False
    known = registry.current()
    accepted = known.dtypes(next(iter(known.op(aten.calls[0]).accepts.values())), arch)
    return facts.holds("fused_foreach", arch) and dtype.is_floating_point and dtype_name(dtype) in accepted
