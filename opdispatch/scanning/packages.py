"""Imports of packages that are made for CUDA."""

import ast
import re
from collections.abc import Iterator

from opdispatch.registry.porting import porting
from opdispatch.scanning.portable import is_portable
from opdispatch.scanning.tree import Tree, is_under, last_name
from opdispatch.scanning.uses import Use

_CATCHING = ("ImportError", "ModuleNotFoundError", "Exception", "BaseException")
_PRESENCE_TEST = re.compile(r"TYPE_CHECKING|find_spec|\w_available|has_|installed", re.IGNORECASE)
_DEVICE_TEST = re.compile(r"\bis_available")  # true on the NPU too, once it is ported


def _survives_absence(handler: ast.ExceptHandler) -> bool:
    catches = handler.type is None or any(last_name(each) in _CATCHING for each in ast.walk(handler.type))
    return catches and not isinstance(handler.body[-1], ast.Raise)


def _is_optional(tree: Tree, node: ast.AST) -> bool:
    for parent, child in tree.ancestry(node):
        if isinstance(parent, ast.Try) and child in parent.body and any(map(_survives_absence, parent.handlers)):
            return True
        if isinstance(parent, ast.If) and _PRESENCE_TEST.search(_DEVICE_TEST.sub("", ast.unparse(parent.test))):
            return True
    return False


def uses(tree: Tree) -> Iterator[Use]:
    for alias, path in tree.imports:
        for package, instead in porting().packages.items():
            if is_under(path, package) and not _is_optional(tree, alias) and not is_portable(tree, alias):
                line = getattr(tree.parents[alias], "lineno", 0)
                yield Use(line, f"{package} is made for CUDA", f"use {instead}", survives_transfer=True)
