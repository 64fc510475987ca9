"""`[tool.opdispatch]` in pyproject.toml. The settings are the commands' own options, with their types."""

import inspect
import os
import sys
import types
import typing
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import typer
from typer.core import TyperCommand

from opdispatch.core.errors import DispatchError, unknown

FILE_NAME = "pyproject.toml"
# What a setting gives way to, besides its own flag: a flag that it might contradict, and a variable.
RIVAL_FLAGS = {"arch": "soc", "soc": "arch", "cann": "release", "fix": "diff", "diff": "fix"}
RIVAL_VARIABLES = {
    "arch": "OPDISPATCH_ARCH",
    "soc": "OPDISPATCH_ARCH",
    "release": "OPDISPATCH_RELEASE",
    "cann": "OPDISPATCH_RELEASE",
}


class Form(NamedTuple):
    """How TOML may write an option's type. A number in quotes is read as on the command line."""

    types: tuple[type, ...]
    wording: str


TEXT = Form((str, int), "text in quotes")  # `arch = 950`
FORMS: dict[Any, Form] = {
    bool: Form((bool,), "true or false"),
    int: Form((int, str), "a whole number"),
    float: Form((int, float, str), "a number"),
    Path: Form((str,), "a path in quotes"),
}


class Option(NamedTuple):
    parameter: str
    hint: Any  # without `| None`

    def fitted(self, value: Any) -> Any:
        """Of the several values that another command takes, this one may take only the first."""
        if isinstance(value, list) and typing.get_origin(self.hint) is not list:
            return value[0] if value else None
        return value


def _options(command: Any) -> dict[str, Option]:
    """By their flags, without the leading dashes."""
    hints = typing.get_type_hints(inspect.unwrap(command.callback))
    options = {}
    for parameter in command.params:
        hint = hints.get(parameter.name)
        if typing.get_origin(hint) in (typing.Union, types.UnionType):
            hint = typing.get_args(hint)[0]
        for flag in parameter.opts:
            if flag.startswith("--"):
                options[flag.removeprefix("--")] = Option(parameter.name, hint)
    return options


def _converted(value: Any, hint: Any, folder: Path) -> Any:
    if typing.get_origin(hint) is list:
        (member,) = typing.get_args(hint)
        if member is str and isinstance(value, str):
            value = value.replace(",", " ").split()
        return [_converted(each, member, folder) for each in (value if isinstance(value, list) else [value])]
    if hint is str and isinstance(value, list):  # `fail-on = ["refused", "aicpu"]`
        return ",".join(_converted(each, str, folder) for each in value)
    form = FORMS.get(hint, TEXT)
    if type(value) not in form.types:
        raise DispatchError(f"must be {form.wording}, not {value!r:.80}")
    if hint is Path:
        if "\0" in value:
            raise DispatchError("a path cannot hold a NUL character")
        return str(folder / os.path.expanduser(value))
    return str(value) if form is TEXT else value


def _table_in(path: Path) -> Any:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DispatchError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise DispatchError(f"{path} is not in UTF-8, as TOML must be; save it so") from None
    if "opdispatch" not in text:
        return None
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        tools = tomllib.loads(text).get("tool")
    except (ValueError, RecursionError) as error:
        raise DispatchError(f"{path} is not valid TOML: {error}") from None
    return tools.get("opdispatch") if isinstance(tools, dict) else None


def _files_above(starts: Iterable[str | Path]) -> Iterator[Path]:
    for start in starts:
        if os.path.exists(start):
            place = Path(os.path.abspath(start))
            candidates = (folder / FILE_NAME for folder in (place, *place.parents))
            yield from filter(os.path.isfile, candidates)


def _checks() -> dict[str, Callable[[Any], object]]:
    """The commands check these too, but could not say which file the value came from."""
    from opdispatch.cli import reporting
    from opdispatch.registry.scope import current_facts
    from opdispatch.reports.session import parse_size, require_compute_mode
    from opdispatch.reports.verdict import parse_kinds
    from opdispatch.timing.model import architecture_of

    return {
        "arch": lambda name: current_facts().architecture(name),
        "cann": lambda version: current_facts(None, version),
        "compute": require_compute_mode,
        "fail-on": parse_kinds,
        "format": reporting.require_format,
        "memory": parse_size,
        "release": current_facts,
        "soc": lambda name: architecture_of(current_facts(), name),
    }


@dataclass
class Settings:
    path: Path | None = None
    values: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def nearest(cls, starts: Iterable[str | Path], group: Any) -> "Settings":
        """From the first file that has the table, at or above each start in turn. `group` holds the commands."""
        for path in _files_above(starts):
            table = _table_in(path)
            if table is not None:
                settings = cls(path)
                settings._take(table, group)
                return settings
        return cls()

    def _take(self, table: Any, group: Any) -> None:
        assert self.path is not None
        if not isinstance(table, dict):
            raise self.error("must be a table")
        known: dict[str, Option] = {}
        for command in group.commands.values():
            if isinstance(command, ConfiguredCommand):  # `check` comes first, so its lists stand
                known = _options(command) | known
        for key, value in table.items():
            name = key.replace("_", "-")
            if name not in known:
                raise self.error(str(unknown("setting", key, known)))
            if name in self.values:
                raise self.error(f"{name} is set twice")
            try:
                self.values[name] = _converted(value, known[name].hint, self.path.parent)
            except DispatchError as error:
                raise self.error(f"{key}: {error}") from None

    def error(self, problem: str) -> DispatchError:
        return DispatchError(f"{self.path}: [tool.opdispatch] {problem}")

    def defaults(self, flags: set[str]) -> dict[str, Any]:
        """The values that neither these flags nor the environment override."""
        overridden = flags | {name for name, rival in RIVAL_FLAGS.items() if rival in flags}
        overridden |= {name for name, variable in RIVAL_VARIABLES.items() if os.environ.get(variable)}
        return {name: value for name, value in self.values.items() if name not in overridden}

    def require_valid(self, values: dict[str, Any]) -> None:
        """Once the overlays are loaded, since they may add a chip."""
        checks = _checks() if values else {}
        for name in sorted(values.keys() & checks.keys()):
            try:
                for value in values[name] if isinstance(values[name], list) else [values[name]]:
                    checks[name](value)
            except DispatchError as error:
                raise self.error(f"{name}: {error}") from None


class ConfiguredCommand(TyperCommand):
    """A command that takes its defaults from the settings nearest to its first argument, or else to where it runs."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        typed, _, _ = self.make_parser(ctx).parse_args(list(args))
        if typed.get("help"):
            return super().parse_args(ctx, args)
        arguments = next(typed.get(each.name or "") for each in self.params if each.param_type_name == "argument")
        first = arguments[:1] if isinstance(arguments, tuple | list) else ()
        settings = Settings.nearest([*first, os.curdir], ctx.parent.command)
        options = _options(self)
        flags = {name for name, option in options.items() if option.parameter in typed}
        if ctx.parent.params.get("overlays"):  # given before the command
            flags.add("registry")
        defaults = {name: value for name, value in settings.defaults(flags).items() if name in options}
        ctx.default_map = {options[name].parameter: options[name].fitted(value) for name, value in defaults.items()}
        try:
            rest = super().parse_args(ctx, args)
        except typer.BadParameter as error:
            for name in defaults:
                if error.param is not None and error.param.name == options[name].parameter:
                    raise settings.error(f"{name}: {error.message}") from None
            raise
        settings.require_valid(defaults)
        return rest
