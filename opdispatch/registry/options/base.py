"""What an op's `rules` and `lists` may hold: a frozen model for each family."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    NewType,
    TypeVar,
    cast,
    get_args,
    get_origin,
)

from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import Self

from opdispatch.core.errors import DispatchError, unknown

Dtypes = frozenset[str]  # a field of this type stands under `lists`, and any other under `rules`
KernelName = NewType("KernelName", str)  # the loader looks it up among the kernels
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(gt=0)]
Limit = Annotated[float, Field(ge=0)]  # a count, or NO_LIMIT
NO_LIMIT = math.inf

T = TypeVar("T")
M = TypeVar("M", bound=type["Options"])


class Setting(NamedTuple):
    default: Any
    meaning: str = ""
    annotation: Any = None


def rule(default: T, meaning: str) -> T:
    return cast(T, Setting(default, meaning))


def dtype_list(meaning: str) -> Any:
    return Setting(frozenset(), meaning)


class Settings:
    """A frozen model, whose fields are declared as annotated attributes.

    Files give settings one at a time and by chip, so pydantic validates each value alone, where its line is known.
    This is no pydantic model itself, as each of those costs a millisecond at every start.
    """

    fields: ClassVar[dict[str, Setting]] = {}

    def __init_subclass__(cls) -> None:
        cls.fields = {name: field for base in cls.__bases__ for name, field in getattr(base, "fields", {}).items()}
        for name, annotation in inspect.get_annotations(cls).items():
            declared = getattr(cls, name)
            field = declared if isinstance(declared, Setting) else Setting(declared)
            cls.fields[name] = field._replace(annotation=annotation)
            setattr(cls, name, field.default)

    def __init__(self, **values: Any) -> None:
        if strays := values.keys() - self.fields.keys():
            raise TypeError(f"{type(self).__name__} has no {', '.join(sorted(strays))}")
        vars(self).update(values)

    def amended(self, values: Mapping[str, Any]) -> Self:
        return type(self)(**{**vars(self), **values})

    if not TYPE_CHECKING:  # a type checker would take this as leave to assign any name

        def __setattr__(self, name: str, value: Any) -> None:
            raise AttributeError(f"{type(self).__name__} is frozen")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"

    @classmethod
    @functools.cache
    def list_names(cls) -> tuple[str, ...]:
        return tuple(name for name, field in cls.fields.items() if field.annotation == Dtypes)

    @classmethod
    @functools.cache
    def rule_names(cls) -> tuple[str, ...]:
        return tuple(name for name in cls.fields if name not in cls.list_names())

    @classmethod
    @functools.cache
    def names_a_kernel(cls, name: str) -> bool:
        return KernelName in _alternatives(cls.fields[name].annotation)

    @classmethod
    def choices(cls, name: str) -> list[str]:
        """The words that a rule may be, if it is one of a few."""
        alternatives = _alternatives(cls.fields[name].annotation)
        return [word for each in alternatives if get_origin(each) is Literal for word in get_args(each)]

    @classmethod
    def check_value(cls, name: str, value: Any) -> None:
        try:
            _validator(cls.fields[name].annotation).validate_python(value, strict=True)
        except ValidationError as invalid:
            if choices := cls.choices(name):
                raise unknown("value", value, choices) from None
            wanted = invalid.errors()[0]["msg"]
            raise DispatchError(f"{wanted}, not {value!r:.80}") from None


@functools.cache
def _validator(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    return (annotation, *get_args(annotation))


class Options(Settings):
    """What every family takes."""

    any_rank: bool = rule(False, "the op does not check its tensors' rank")
    is_copy: bool = rule(False, "copying is what the op is for, so none of its launches counts as hidden")
    has_source: bool = rule(True, "the release's source of the op is public; if not, its plans carry a caveat")


BY_FAMILY: dict[str, type[Options]] = {}


def read_by(*families: str) -> Callable[[M], M]:
    """Make a model the options of these families, each `module.function` under planning/l2/."""

    def register(model: M) -> M:
        BY_FAMILY.update(dict.fromkeys(families, model))
        return model

    return register
