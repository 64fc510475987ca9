"""Passing the check on to the processes that a script starts, whatever environment and options it gives them."""

import functools
import inspect
import os
import shlex
import subprocess
from collections.abc import Callable, Mapping
from typing import Any

from opdispatch.checking.command_lines import BOOT_FOLDER, escapes_check, joining_command
from opdispatch.checking.link import Link


def with_boot_folder(search_path: str | None) -> str:
    others = search_path.split(os.pathsep) if search_path else []
    return os.pathsep.join([BOOT_FOLDER, *(folder for folder in others if folder != BOOT_FOLDER)])


class _Spawner:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.variables = {name: os.environ[name] for name in link.settings["variables"] if name in os.environ}

    def environment(self, given: Mapping[Any, Any] | None) -> dict[str, str] | None:
        if given is None:
            return None
        environment = self.variables | {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
        environment["PYTHONPATH"] = with_boot_folder(environment.get("PYTHONPATH"))
        return environment

    def command(self, given: Any) -> Any:
        if not isinstance(given, (list, tuple)):
            return given
        original = [os.fsdecode(argument) for argument in given]
        command = joining_command(original)
        if escapes_check(command):
            self.link.report_unchecked("not_joined", shlex.join(command))
        return given if command == original else command

    def inspect_shell_script(self, script: Any) -> None:
        if isinstance(script, (str, bytes)) and escapes_check(["sh", "-c", os.fsdecode(script)]):
            self.link.report_unchecked("not_joined", os.fsdecode(script))


def _keep_inherited_variables(spawner: _Spawner) -> None:
    """Changes to os.environ pass through these two functions on their way to what children inherit."""
    put, unset = os.putenv, os.unsetenv

    def putenv(name: Any, value: Any) -> None:
        is_search_path = os.fsdecode(name) == "PYTHONPATH"
        put(name, with_boot_folder(os.fsdecode(value)) if is_search_path else value)

    def unsetenv(name: Any) -> None:
        if os.fsdecode(name) == "PYTHONPATH":
            put(name, BOOT_FOLDER)
        elif os.fsdecode(name) not in spawner.variables:
            unset(name)

    os.putenv = putenv
    os.unsetenv = unsetenv
    putenv("PYTHONPATH", os.environ.get("PYTHONPATH", ""))


def _wrap_popen(spawner: _Spawner) -> None:
    start = subprocess.Popen.__init__
    signature = inspect.signature(start)

    @functools.wraps(start)
    def start_checked(*args: Any, **kwargs: Any) -> None:
        call = signature.bind(*args, **kwargs)
        given = call.arguments
        if "env" in given:
            given["env"] = spawner.environment(given["env"])
        if given.get("shell"):
            spawner.inspect_shell_script(given["args"])
        elif "args" in given:
            given["args"] = spawner.command(given["args"])
        start(*call.args, **call.kwargs)

    subprocess.Popen.__init__ = start_checked  # type: ignore[method-assign]


def _wrap_os_function(name: str, spawner: _Spawner, before: Callable[[], None] | None = None) -> None:
    """One that takes a program, its arguments and perhaps an environment."""
    start = getattr(os, name, None)
    if start is None:
        return

    @functools.wraps(start)
    def start_checked(path: Any, argv: Any, *environment: Any, **options: Any) -> Any:
        if before:
            before()
        if "env" in options:
            options["env"] = spawner.environment(options["env"])
        return start(path, spawner.command(argv), *map(spawner.environment, environment), **options)

    setattr(os, name, start_checked)


def _wrap_system(spawner: _Spawner) -> None:
    run = os.system

    @functools.wraps(run)
    def system(command: Any) -> int:
        spawner.inspect_shell_script(command)
        return run(command)

    os.system = system


def _wrap_multiprocessing(spawner: _Spawner) -> None:
    """It hands its own -I, -E or -S on to its workers."""
    from multiprocessing import util

    spawn = util.spawnv_passfds
    util.spawnv_passfds = lambda path, args, passfds: spawn(path, spawner.command(args), passfds)


def pass_check_on(link: Link, before_exec: Callable[[], None]) -> None:
    spawner = _Spawner(link)
    _keep_inherited_variables(spawner)
    _wrap_popen(spawner)
    _wrap_system(spawner)
    _wrap_multiprocessing(spawner)
    for name in ("execv", "execve"):  # the other exec and spawn functions call these
        _wrap_os_function(name, spawner, before_exec)
    for name in ("posix_spawn", "posix_spawnp"):
        _wrap_os_function(name, spawner)
