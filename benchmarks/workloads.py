"""The same work for opdispatch, NumPy and PyTorch, on a side x side matrix. Each contender allocates its result."""

import functools

import numpy as np
import torch

import opdispatch as od

RNG = np.random.default_rng(0)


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
