"""The same work for opdispatch, NumPy and PyTorch, on a side x side matrix. Each contender allocates its result."""

import ctypes
import functools
import statistics
import time
import timeit

import numpy as np
import torch

import opdispatch as od

RNG = np.random.default_rng(0)
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # glibc's names for two settings of mallopt


def keep_freed_memory():
    """Have malloc take every block from a heap that never shrinks, so that a repeated call needs no fresh page."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_MMAP_MAX, 0)
    mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def seconds(contenders, elements):
    """Each contender's median over five interleaved rounds."""
    calls = max(1, min(2000, 4_000_000 // elements))
    rounds = {name: [] for name in contenders}
    for _ in range(5):
        for name, call in contenders.items():
            time.sleep(0.03)  # the last contender's threads stop spinning
            rounds[name].append(min(timeit.repeat(call, number=calls, repeat=3)) / calls)
    return {name: statistics.median(times) for name, times in rounds.items()}


def matrix(side, dtype=np.float32):
    return RNG.random((side, side), np.float32).astype(dtype, copy=False)


def contenders(op, arguments, with_numpy, with_torch):
    tensors = [torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in arguments]
    return {
        "opdispatch": functools.partial(od.execute, op, *arguments),
        "NumPy": functools.partial(with_numpy, *arguments),
        "PyTorch": functools.partial(with_torch, *tensors),
    }


def packed(x):
    return x.contiguous()


def take(x, dim, index):
    return x.take(index, dim)


def softmax(x, dim):
    powers = np.exp(x - x.max(dim, keepdims=True))
    return powers / powers.sum(dim, keepdims=True)


WORKLOADS = {
    "Mul": lambda n: contenders("Mul", [matrix(n), matrix(n)], np.multiply, torch.mul),
    "Mul, float16.T by float32": lambda n: contenders(
        "Mul", [matrix(n, np.float16).T, matrix(n)], np.multiply, torch.mul
    ),
    "Contiguous of x.T": lambda n: contenders("Contiguous", [matrix(n).T], np.ascontiguousarray, packed),
    "IndexSelect, dim 1": lambda n: contenders(
        "IndexSelect", [matrix(n), 1, RNG.integers(0, n, n)], take, torch.index_select
    ),
    "Tanh": lambda n: contenders("Tanh", [matrix(n)], np.tanh, torch.tanh),
    "ReduceSum, dim 0": lambda n: contenders("ReduceSum", [matrix(n), 0], np.sum, torch.sum),
    "Cumsum, dim 1": lambda n: contenders("Cumsum", [matrix(n), 1], np.cumsum, torch.cumsum),
    "Softmax, dim 1": lambda n: contenders("Softmax", [matrix(n), 1], softmax, torch.softmax),
}
