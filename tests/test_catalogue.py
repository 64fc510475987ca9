"""The names by which plans ask for routines and scalar functions."""

import ast
import importlib
import inspect
from collections import Counter
from pathlib import Path

import pytest

import opdispatch as od
from opdispatch import planning, registry
from opdispatch.kernels import catalogue
from opdispatch.kernels.jobs import Routine

NAMING_PARAMETERS = {"routine": catalogue.routine, "function": catalogue.scalar_function}


def names_in_planning():
    """Each string that planning/ passes to a parameter called `routine` or `function`, with that parameter."""
    trees = [ast.parse(path.read_text()) for path in Path(planning.__file__).parent.rglob("*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    parameters = {}
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            names = [each.arg for each in node.args.args if each.arg != "self"]
            if NAMING_PARAMETERS.keys() & names:
                parameters[node.name] = names
    for call in nodes:
        if isinstance(call, ast.Call):
            callee = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
            for parameter, argument in zip(parameters.get(callee, ()), call.args, strict=False):
                choices = [argument.body, argument.orelse] if isinstance(argument, ast.IfExp) else [argument]
                for choice in choices:
                    if parameter in NAMING_PARAMETERS and isinstance(getattr(choice, "value", None), str):
                        yield parameter, choice.value


def test_every_name_in_use_resolves():
    names = set(names_in_planning())
    assert {("routine", "check_range"), ("function", "copy")} <= names
    names |= {("function", op.function) for op in registry.current().ops.values() if isinstance(op.function, str)}
    for parameter, name in names:
        assert "." not in name and NAMING_PARAMETERS[parameter](name)


def test_the_catalogue_lists_exactly_the_routines_that_exist():
    for path in (Path(catalogue.__file__).parent / "routines").glob("[!_]*.py"):
        module = importlib.import_module(f"opdispatch.kernels.routines.{path.stem}")
        defined = {name for name, value in vars(module).items() if isinstance(value, Routine)}
        assert defined == set(catalogue.ROUTINES.get(path.stem, ())), path.stem


def test_no_name_has_two_meanings():
    routines = Counter(name for names in catalogue.ROUTINES.values() for name in names)
    functions = Counter(
        name
        for module in catalogue.scalar_modules()
        for name, function in inspect.getmembers(importlib.import_module(module), inspect.isfunction)
        if function.__module__ == module and not name.startswith("_")
    )
    assert set(routines.values()) == set(functions.values()) == {1}


def test_an_unknown_name_is_an_error_that_quotes_it():
    with pytest.raises(od.DispatchError, match="no routine named 'sofmax'"):
        catalogue.routine("sofmax")
    with pytest.raises(od.DispatchError, match="no scalar function named 'math'"):
        catalogue.scalar_function("math")


def test_an_overlay_may_name_a_function_with_its_module():
    assert catalogue.scalar_function("elementary.exp") is catalogue.scalar_function("exp")
