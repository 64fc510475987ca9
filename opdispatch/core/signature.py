"""An op's parameters, read from its `args` in the registry, and how arguments bind to them."""

import ast
import numbers
import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from opdispatch.core.dtypes import dtype_name
from opdispatch.core.errors import MISSING_ARGUMENT, DispatchError, refusal, unknown
from opdispatch.core.specs import whole_numbers

REQUIRED: Any = object()

# Index also takes a list of ints, Storage stands for a Tensor's whole storage, and Operand may be a scalar.
TENSOR_KINDS = ("Tensor", "Index", "Storage", "Operand")
# A plan depends on these values, and not on a Scalar's. `a|b|c` is an int that may be given by name.
ATTRIBUTE_KINDS = ("int", "int[]", "number", "number[]", "bool", "bool[]", "str", "dtype")
_KINDS = (*TENSOR_KINDS, *ATTRIBUTE_KINDS, "Scalar", "Tensor[]")

_SUFFIX = re.compile("_(ref|optional)$")  # as in aclnn's selfRef and biasOptional; callers may leave it off
_PARAMETER = re.compile(r"(?P<name>\w+): (?P<kind>[\w|]+(?:\[\])?)(?P<optional>\??)(?: = (?P<default>.+))?")


def _is_real(value: Any) -> bool:
    """NumPy's bool and the scalars of ml_dtypes are not registered as numbers."""
    is_scalar = type(value) is getattr(getattr(value, "dtype", None), "type", None)
    return isinstance(value.item() if is_scalar else value, numbers.Real)


def _is_flag(value: Any) -> bool:
    return not getattr(value, "shape", ()) and value in (0, 1)


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    default: Any = REQUIRED
    is_optional: bool = False

    @property
    def is_attribute(self) -> bool:
        return self.kind in ATTRIBUTE_KINDS or bool(self.choices)

    @property
    def choices(self) -> list[str]:
        """For the kind `a|b|c`, the names of the ints 0, 1 and 2."""
        return self.kind.split("|") if "|" in self.kind else []

    def attribute(self, value: Any) -> Any:
        """An attribute's value in its plain, hashable form."""
        if self.kind == "dtype":
            return dtype_name(value)
        if self.kind == "str" and isinstance(value, str):
            return value
        if self.kind == "number" and _is_real(value):
            if isinstance(value, int) and value.bit_length() > 64:
                raise DispatchError(f"{self.name} does not fit 64 bits; pass it as a float")
            if isinstance(value, bool):
                return value
            return int(value) if hasattr(value, "__index__") else float(value)
        if self.kind == "number[]" and isinstance(value, list | tuple) and all(map(_is_real, value)):
            return tuple(map(Parameter(self.name, "number").attribute, value))
        if self.kind == "bool" and _is_flag(value):
            return bool(value)
        if self.kind == "bool[]" and isinstance(value, list | tuple) and all(map(_is_flag, value)):
            return tuple(map(bool, value))
        if self.kind == "int[]":
            return whole_numbers([value] if isinstance(value, numbers.Integral) else value, self.name)
        if isinstance(value, str) and value in self.choices:
            return self.choices.index(value)
        if self.kind == "int" or self.choices:
            try:
                return operator.index(value)
            except TypeError:
                pass
        wanted = f"an int or one of {', '.join(self.choices)}" if self.choices else f"of type {self.kind}"
        raise DispatchError(f"{self.name} must be {wanted}, not {value!r:.80}")


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    outputs: tuple[str, ...]
    returns_list: bool = False  # its one output, written `out[]`, has a tensor for each in the first list of tensors

    @classmethod
    def parse(cls, text: str) -> "Signature":
        """Read `self: Tensor, dims: int[] = [], bias: Tensor? = None -> out, indices`."""
        inputs, _, outputs = text.partition("->")
        parameters = []
        for part in re.split(r",\s*(?=\w+:)", inputs.strip()):
            match = _PARAMETER.fullmatch(part.strip())
            if not match or not ("|" in match["kind"] or match["kind"] in _KINDS):
                raise DispatchError(f"cannot read the parameter {part!r}; write `name: Type` or `name: Type = default`")
            default = REQUIRED if match["default"] is None else ast.literal_eval(match["default"])
            parameters.append(Parameter(match["name"], match["kind"], default, bool(match["optional"])))
        names = outputs.removesuffix("[]").replace(",", " ").split()
        return cls(tuple(parameters), tuple(names) or ("out",), returns_list=outputs.endswith("[]"))

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    def output_labels(self, arguments: Sequence[Any]) -> Sequence[str]:
        """A name for each tensor that a call with these arguments gives."""
        if not self.returns_list:
            return self.outputs
        members = next(given for each, given in zip(self.parameters, arguments, strict=True) if each.kind == "Tensor[]")
        return [f"{self.outputs[0]}[{position}]" for position in range(len(members))]

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        """Every parameter's value, in order."""
        names = self.names
        if len(args) > len(names):
            raise DispatchError(f"takes at most {len(names)} arguments ({', '.join(names)}), but got {len(args)}")
        values = [*args, *[REQUIRED] * (len(names) - len(args))]
        for given, value in kwargs.items():
            name = next((name for name in names if _SUFFIX.sub("", name) == _SUFFIX.sub("", given)), None)
            if name is None:
                raise unknown("argument", given, names)
            if values[names.index(name)] is not REQUIRED:
                raise DispatchError(f"got {name} twice")
            values[names.index(name)] = value
        for position, parameter in enumerate(self.parameters):
            if values[position] is REQUIRED:
                values[position] = parameter.default
            takes_the_word_none = parameter.choices[:1] == ["none"] or parameter.default == "none"
            if values[position] is None and takes_the_word_none:
                values[position] = "none"  # the command line reads that word as None
            if values[position] is REQUIRED or (values[position] is None and not parameter.is_optional):
                raise refusal(f"{parameter.name} is missing; the arguments are {', '.join(names)}", MISSING_ARGUMENT)
        return values
