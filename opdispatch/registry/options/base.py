"""What an op's `rules` and `lists` may hold: a frozen model for each family."""

import functools
import math
from collections.abc import Callable
from typing import Annotated, Any, Literal, NewType, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from opdispatch.core.errors import DispatchError, unknown

Dtypes = frozenset[str]  # a field of this type stands under `lists`, and any other under `rules`
KernelName = NewType("KernelName", str)  # the loader looks it up among the kernels
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(gt=0)]
Limit = Annotated[float, Field(ge=0)]  # a count, or NO_LIMIT
NO_LIMIT = math.inf

T = TypeVar("T")
M = TypeVar("M", bound=type["Options"])


def rule(default: T, meaning: str) -> T:
    return Field(default, description=meaning)


def dtype_list(meaning: str) -> Any:
    return Field(frozenset(), description=meaning)


class Settings(BaseModel):
    """Files give settings one at a time and by chip, so each value is validated alone, where its line is known."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    @functools.cache
    def list_names(cls) -> tuple[str, ...]:
        return tuple(name for name, field in cls.model_fields.items() if field.annotation == Dtypes)

    @classmethod
    @functools.cache
    def rule_names(cls) -> tuple[str, ...]:
        return tuple(name for name in cls.model_fields if name not in cls.list_names())

    @classmethod
    def names_a_kernel(cls, name: str) -> bool:
        return KernelName in _alternatives(cls.model_fields[name].annotation)

    @classmethod
    def choices(cls, name: str) -> list[str]:
        """The words that a rule may be, if it is one of a few."""
        alternatives = _alternatives(cls.model_fields[name].annotation)
        return [word for each in alternatives if get_origin(each) is Literal for word in get_args(each)]

    @classmethod
    def check_value(cls, name: str, value: Any) -> None:
        try:
            _validator(cls.model_fields[name].rebuild_annotation()).validate_python(value, strict=True)
        except ValidationError as invalid:
            if choices := cls.choices(name):
                raise unknown("value", value, choices) from None
            wanted = invalid.errors()[0]["msg"].removeprefix("Input ")
            raise DispatchError(f"this {wanted}, not {value!r:.80}") from None


@functools.cache
def _validator(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    return (annotation, *get_args(annotation))


class Options(Settings):
    """What every family takes."""

    any_rank: bool = rule(False, "the op does not check its tensors' rank")
    is_copy: bool = rule(False, "copying is what the op is for, so none of its launches counts as hidden")


BY_FAMILY: dict[str, type[Options]] = {}


def read_by(*families: str) -> Callable[[M], M]:
    """Make a model the options of these families, each `module.function` under planning/l2/."""

    def register(model: M) -> M:
        BY_FAMILY.update(dict.fromkeys(families, model))
        return model

    return register
