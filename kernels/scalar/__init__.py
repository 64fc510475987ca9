"""Scalar functions, written once for every back end.

A scalar function is a plain function in any module of this folder, and plans refer to it by its name. NumPy calls it
on whole arrays, and a compiling back end on single elements. So it may use only:

- operators and `abs`, with conditions combined by `&`, `|` and `~`, and `where` in place of `if`;
- the primitives of elementary.py, with each constant wrapped in `like`;
- other scalar functions.

Narrow floats arrive as float32, and the result is rounded once, to the launch's output dtype.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any

ScalarFunction = Callable[..., Any]
# Alternative bodies of a function. A key is a dtype, a kind (`bool`, `int`, `float` or `complex`), or `any`.
Forms = Mapping[str, ScalarFunction]

PRIMITIVES: set[ScalarFunction] = set()
FORMS_BY_KIND: dict[ScalarFunction, Forms] = {}


def form_for(dtype: str, forms: Forms) -> ScalarFunction | None:
    """The most particular form that fits a dtype."""
    kind = dtype.rstrip("0123456789").removeprefix("u")
    return forms.get(dtype) or forms.get(kind) or forms.get("any")


def primitive(function: ScalarFunction) -> ScalarFunction:
    """Mark a function whose body is only its NumPy form. A compiling back end has an entry for it in its table."""
    PRIMITIVES.add(function)
    return function


def by_kind(**forms: ScalarFunction) -> Callable[[ScalarFunction], ScalarFunction]:
    """Give a scalar function other bodies for some kinds of its first argument, as in `@by_kind(int=_integer_pow)`."""

    def decorate(general: ScalarFunction) -> ScalarFunction:
        @functools.wraps(general)
        def on_arrays(*arguments: Any) -> Any:
            form = form_for(arguments[0].dtype.name, forms) or general
            return form(*arguments)

        FORMS_BY_KIND[on_arrays] = {**forms, "any": general}
        return on_arrays

    return decorate
