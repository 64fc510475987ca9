"""Reading the commands that a script starts, for a Python that would skip the check's sitecustomize."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

BOOT_FOLDER = str(Path(__file__).with_name("boot"))
RUNNER = os.path.join(BOOT_FOLDER, "join_and_run.py")
SHELLS = ("sh", "bash", "dash", "zsh")
WRAPPERS = ("env", "exec", "nice", "nohup", "setsid", "time", "timeout")  # they run the command that follows

_PYTHON = re.compile(r"python[\d.]*t?(\.exe)?")
_OPTIONS = re.compile(r"-(?P<flags>[bBdEiIOPqRsSuvx]*)(?:(?P<option>[cmWX])(?P<value>.*))?", re.DOTALL)
_ISOLATING_FLAGS = frozenset("EIS")


def _is_python(program: str) -> bool:
    return bool(_PYTHON.fullmatch(os.path.basename(program)))


def _split_options(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Python's own options, one to an item, and what it runs: a script, -c or -m, with what follows."""
    options: list[str] = []
    rest = list(arguments)
    while rest and rest[0] != "-" and (match := _OPTIONS.fullmatch(rest[0])):
        del rest[0]
        options += [f"-{flag}" for flag in match["flags"]]
        if match["value"]:
            rest.insert(0, match["value"])
        if match["option"] in ("c", "m"):
            return options, [f"-{match['option']}", *rest]
        if match["option"] and rest:
            options.append(f"-{match['option']}{rest.pop(0)}")
    return options, rest


def _isolates(options: Sequence[str]) -> bool:
    return any(option.removeprefix("-") in _ISOLATING_FLAGS for option in options)


def joining_command(command: Sequence[str]) -> list[str]:
    """The same command, by way of the runner if it is a Python with -I, -E or -S."""
    if not command or not _is_python(command[0]):
        return list(command)
    options, program = _split_options(command[1:])
    if not _isolates(options) or not program or program[0] == RUNNER:
        return list(command)
    if program[0].startswith("-") and program[0] not in ("-c", "-m"):
        return list(command)
    return [command[0], *options, RUNNER, *program]


def _drops_search_path(prefix: Sequence[str]) -> bool:
    """Of what stands before a program's name, such as `env -i` or `PYTHONPATH=.`."""
    for word in reversed(prefix):
        if word.startswith("PYTHONPATH="):
            return "$" not in word and BOOT_FOLDER not in word
    return "env" in map(os.path.basename, prefix) and not {"-", "-i", "PYTHONPATH"}.isdisjoint(prefix)


def _simple_commands(script: str) -> list[list[str]]:
    lexer = shlex.shlex(script, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word in (";", "&", "&&", "|", "||", "(", ")"):
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:  # quoting that only a shell can read
        return []
    return commands


def escapes_check(command: Sequence[str]) -> bool:
    """Whether this plainly starts a Python that will not join. The check's search of processes finds the others."""
    if not command:
        return False
    name = os.path.basename(command[0])
    if name in SHELLS and "-c" in command[:-1]:
        return any(map(escapes_check, _simple_commands(command[command.index("-c") + 1])))
    if not (_is_python(name) or name in WRAPPERS or "=" in command[0]):
        return False
    for position, word in enumerate(command):
        if _is_python(word) and "=" not in word:
            options, program = _split_options(command[position + 1 :])
            if RUNNER in program or "--version" in program or "-V" in program:
                return False
            return _isolates(options) or _drops_search_path(command[:position])
    return False
