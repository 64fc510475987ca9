"""The typed options of each family of ops. A module here serves the families of one file in registry.d/."""

from opdispatch.registry.options import (
    arithmetic,
    attention,
    fused,
    indexing,
    norms,
    pointwise,
    products,
    random,
    reductions,
    shapes,
    spatial,
)
from opdispatch.registry.options.base import BY_FAMILY, Options

__all__ = [
    "Options",
    "arithmetic",
    "attention",
    "fused",
    "indexing",
    "norms",
    "options_of",
    "pointwise",
    "products",
    "random",
    "reductions",
    "shapes",
    "spatial",
]


def options_of(family: str | None) -> type[Options]:
    """A family with no model of its own takes only what every family does."""
    return BY_FAMILY.get(family or "", Options)
