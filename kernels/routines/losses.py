"""The negative log likelihood loss. It touches one element of each row, which NumPy does fast enough."""

import numpy as np

from opdispatch.kernels.formulas import cast, widen
from opdispatch.kernels.jobs import BadData, Routine


def _counted(target: np.ndarray, ignored: int) -> tuple[np.ndarray, np.ndarray]:
    """The samples that are not ignored, and their classes."""
    classes = target.reshape(-1)
    (samples,) = np.nonzero(classes != ignored)
    return samples, classes[samples]


def _check(target: np.ndarray, *, classes: int, ignored: int) -> None:
    samples, labels = _counted(target, ignored)
    is_bad = (labels < 0) | (labels >= classes)
    if is_bad.any():
        first = is_bad.argmax()
        allowed = f"it must lie in [0, {classes}) or be ignore_index, {ignored}"
        raise BadData(f"target[{samples[first]}] is {labels[first]}, which is out of range: {allowed}")


def _loss(
    x: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    out: np.ndarray,
    total: np.ndarray,
    *,
    ignored: int,
    is_mean: bool,
) -> None:
    samples, classes = _counted(target, ignored)
    weights = widen(weight.reshape(-1)[classes])
    losses = -widen(x[samples, classes]) * weights
    total_weight = weights.sum(dtype=np.float64)
    total[...] = cast(np.asarray(total_weight), total.dtype.name)
    if out.ndim:
        out[...] = 0
        out[samples] = cast(losses, out.dtype.name)
    else:
        loss = losses.sum(dtype=np.float64)
        if is_mean:
            loss /= total_weight
        out[...] = cast(np.asarray(loss), out.dtype.name)


def _gradient(
    grad: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    total: np.ndarray,
    out: np.ndarray,
    *,
    ignored: int,
    is_mean: bool,
) -> None:
    samples, classes = _counted(target, ignored)
    scales = widen(grad).reshape(-1)
    if is_mean:
        scales = scales / widen(total).reshape(-1)
    values = -np.broadcast_to(scales, len(out))[samples] * widen(weight.reshape(-1)[classes])
    out[samples, classes] = cast(values, out.dtype.name)


check_targets = Routine(_check)

# A 0-d out takes the sum or the mean, and a 1-D one each sample's loss.
nll_loss = Routine(_loss)

# Writes only the targets' elements of an out that holds zeros.
nll_loss_gradient = Routine(_gradient)
