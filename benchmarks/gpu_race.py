"""The CUDA back end beside PyTorch and CuPy, timed with device events. It prints a line of JSON for each result.

Under NUMBA_ENABLE_CUDASIM=1 it only rehearses: PyTorch runs on the CPU, and the times mean nothing.
"""

import argparse
import importlib
import importlib.util
import json
import os
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

import opdispatch as od
from opdispatch.core.arrays import numpy_dtype

IS_REHEARSAL = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
DEVICE = "cpu" if IS_REHEARSAL else "cuda"
ROUNDS, CALLS = (1, 1) if IS_REHEARSAL else (5, 10)
CONTIGUOUS_MUL = "Mul float32"
NOT_IN_CUPY = (torch.bfloat16, torch.float8_e4m3fn)
cupy: Any = importlib.import_module("cupy") if importlib.util.find_spec("cupy") and not IS_REHEARSAL else None


class Row(NamedTuple):
    """Each library's function takes the inputs and then an out, which starts as zeros, and returns the result."""

    name: str
    inputs: list[torch.Tensor]
    out: torch.Tensor
    ours: Callable[..., Any]
    torch: Callable[..., Any]
    cupy: Callable[..., Any]


def rand(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return (torch.rand(shape, device=DEVICE) * 4 - 2).to(dtype)


def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.zeros(shape, device=DEVICE).to(dtype)


def mul(name: str, a: torch.Tensor, b: torch.Tensor, out: torch.Tensor) -> Row:
    return Row(
        name,
        [a, b],
        out,
        lambda a, b, out: od.execute("Mul", a, b, out=out),
        lambda a, b, out: torch.mul(a, b, out=out),
        lambda a, b, out: cupy.multiply(a, b, out=out, dtype=out.dtype, casting="unsafe"),
    )


def strided(name: str, x: torch.Tensor, size: tuple[int, ...], stride: tuple[int, ...]) -> Row:
    in_bytes = [step * x.itemsize for step in stride]
    return Row(
        f"AsStrided {name}",
        [x],
        zeros(*size, dtype=x.dtype),
        lambda x, out: od.execute("AsStrided", x, size, stride, 0, out=out),
        lambda x, out: out.copy_(x.as_strided(size, stride)),
        lambda x, out: cupy.copyto(out, cupy.lib.stride_tricks.as_strided(x, size, in_bytes)),
    )


def cast(x: torch.Tensor, dtype: str, arch: str) -> Row:
    return Row(
        f"Cast float32 to {dtype}",
        [x],
        zeros(*x.shape, dtype=getattr(torch, dtype)),
        lambda x, out: od.execute("Cast", x, dtype, out=out, arch=arch),
        lambda x, out: out.copy_(x),
        lambda x, out: cupy.copyto(out, x),
    )


def select(x: torch.Tensor, dim: int) -> Row:
    return Row(
        f"IndexSelect {dtype_name(x)} dim {dim}",
        [x, torch.randint(len(x), [len(x)], device=DEVICE)],
        torch.zeros_like(x),
        lambda x, index, out: od.execute("IndexSelect", x, dim, index, out=out),
        lambda x, index, out: torch.index_select(x, dim, index, out=out),
        lambda x, index, out: cupy.take(x, index, dim, out),
    )


def scatter(x: torch.Tensor, dim: int) -> Row:
    return Row(
        f"InplaceScatter {dtype_name(x)} dim {dim}",
        [rand(*x.shape).argsort(dim).contiguous(), x],
        torch.zeros_like(x),
        lambda index, x, out: od.execute("InplaceScatter", out, dim, index, x),
        lambda index, x, out: out.scatter_(dim, index, x),
        lambda index, x, out: cupy.put_along_axis(out, index, x, dim),
    )


def rows(n: int) -> Iterator[Row]:
    a, b, h = rand(n, n), rand(n, n), rand(n, n, dtype=torch.float16)
    small = min(n * n, 1 << 16)
    channels, side = (4, 3) if IS_REHEARSAL else (64, 56)
    batch = max(1, n * n // (channels * side * side))
    images = rand(batch, channels, side, side, dtype=torch.float16)
    yield mul(CONTIGUOUS_MUL, a, b, zeros(n, n))
    yield Row(
        "Mul float32, new result",
        [a, b],
        zeros(n, n),
        lambda a, b, out: od.execute("Mul", a, b),
        lambda a, b, out: a * b,
        lambda a, b, out: a * b,
    )
    yield mul("Mul float32, 64 Ki", rand(small), rand(small), zeros(small))
    yield mul("Mul float16", h, b.half(), torch.zeros_like(h))
    yield Row(
        "Mul bfloat16 by scalar",
        [a.bfloat16()],
        zeros(n, n, dtype=torch.bfloat16),
        lambda x, out: od.execute("Mul", x, 1.5, out=out),
        lambda x, out: torch.mul(x, 1.5, out=out),
        lambda x, out: cupy.multiply(x, 1.5, out=out),
    )
    yield mul("Mul float32 by row", a, rand(n), zeros(n, n))
    yield mul("Mul float16.T by float32", h.T, b, zeros(n, n))
    yield mul("Mul int32 by float32", (a * 50).int(), b, zeros(n, n))
    yield mul("Mul into every second column", a, b, zeros(n, 2 * n)[:, ::2])
    yield strided("transpose float32", a, (n, n), (1, n))
    yield strided("NCHW to NHWC float16", images, (batch, side, side, channels), (images[0].numel(), side, 1, side**2))
    yield strided("windows of 5", a, (n * n // 5, 5), (2, 1))
    yield cast(a, "bfloat16", "ascend910b")
    yield cast(a, "float8_e4m3fn", "ascend950")
    yield select(a, 0)
    yield select(h, 1)
    low, high = 7, 7 + n // 2
    yield Row(
        "SelectRange dim 1",
        [a],
        zeros(n, n // 2),
        lambda x, out: od.execute("SelectRange", x, 1, low, high, out=out),
        lambda x, out: out.copy_(x[:, low:high]),
        lambda x, out: cupy.copyto(out, x[:, low:high]),
    )
    yield scatter(a, 1)
    yield scatter(h, 0)


def dtype_name(x: torch.Tensor) -> str:
    return str(x.dtype).removeprefix("torch.")


def bits(x: torch.Tensor) -> torch.Tensor:
    return x.view(getattr(torch, f"int{8 * x.itemsize}"))


def for_us(x: torch.Tensor) -> Any:
    if IS_REHEARSAL:
        return od.Tensor(bits(x).numpy().view(numpy_dtype(dtype_name(x)))).to("cuda")
    return x


def bits_of_ours(result: Any) -> torch.Tensor:
    if IS_REHEARSAL:
        values = np.asarray(result.to("cpu"))
        return torch.from_numpy(values.view(f"i{values.itemsize}"))
    return bits(torch.from_dlpack(result))


def microseconds(function: Callable[..., Any], *arguments: Any) -> float:
    """The median over some rounds, of calls that are queued back to back."""
    function(*arguments)
    times = []
    for _ in range(ROUNDS):
        start = mark()
        for _ in range(CALLS):
            function(*arguments)
        end = mark()
        if IS_REHEARSAL:
            times.append(1e6 * (end - start))
        else:
            end.synchronize()
            times.append(1e3 * start.elapsed_time(end))
    return statistics.median(times) / CALLS


def mark() -> Any:
    if IS_REHEARSAL:
        return time.perf_counter()
    event = torch.cuda.Event(enable_timing=True)
    event.record()
    return event


def race(row: Row) -> dict[str, Any]:
    operands = [*row.inputs, row.out]
    our_operands = list(map(for_us, operands))
    expected = bits(row.torch(*row.inputs, row.out.clone()))
    is_equal = torch.equal(bits_of_ours(row.ours(*our_operands)), expected)
    ours = microseconds(row.ours, *our_operands)
    peers = {"torch": microseconds(row.torch, *operands)}
    if cupy and not any(x.dtype in NOT_IN_CUPY for x in operands):
        peers["cupy"] = microseconds(row.cupy, *map(cupy.from_dlpack, operands))
    return {"row": row.name, "equal": is_equal, "us": {"ours": ours, **peers}, "ratio": min(peers.values()) / ours}


def report(result: dict[str, Any]) -> None:
    print(json.dumps(result), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=16 if IS_REHEARSAL else 8192)
    n = parser.parse_args().size
    if not (IS_REHEARSAL or torch.cuda.is_available()):
        parser.error("PyTorch finds no GPU")
    card = "none: a rehearsal, whose times mean nothing" if IS_REHEARSAL else torch.cuda.get_device_name()
    copy = microseconds(zeros(n, n).copy_, rand(n, n))
    report({"card": card, "size": n, "torch": torch.__version__, "cupy": cupy and cupy.__version__, "copy_us": copy})
    report(race(mul("a small launch", rand(4, 4), rand(4, 4), zeros(4, 4))))
    results, failures = {}, []
    for row in rows(n):
        try:
            results[row.name] = race(row)
            report(results[row.name])
        except Exception as error:  # time on a card is scarce, so the other rows still run
            failures.append(row.name)
            report({"row": row.name, "error": repr(error)})
    failures += [name for name, result in results.items() if not result["equal"]]
    if not failures:
        ratios = [result["ratio"] for result in results.values()]
        share = 3 / 2 * copy / results[CONTIGUOUS_MUL]["us"]["ours"]  # Mul moves three tensors, and a copy two
        report({"geometric_mean": statistics.geometric_mean(ratios), "worst": min(ratios), "mul_of_copy": share})
    return 1 if failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
