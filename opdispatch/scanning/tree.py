"""A parsed file: each node's parent, and what each name stands for in each scope."""

import ast
import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

from opdispatch.scanning.uses import Action, Edit

Node = TypeVar("Node", bound=ast.AST)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_SCOPES = (*FUNCTIONS, ast.ClassDef, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.Module)
_PLAIN_FIELDS = ("ctx", "op", "ops", "id", "attr", "arg", "type_comment")  # text, or nodes that all trees share


class Binding(NamedTuple):
    """A name that an import gives."""

    path: str  # such as torch.cuda.amp
    alias: ast.alias


def edit_of(node: Any, action: Action, text: str = "") -> Edit:
    return Edit(action, (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset), text)


def is_under(path: str, top: str) -> bool:
    return path == top or path.startswith(f"{top}.")


def last_name(node: ast.AST | None) -> str:
    """`c` of `a.b.c`, of `a.c()` and of `a["c"]`."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    if isinstance(node, ast.Subscript):
        return text_of(node.slice) or last_name(node.value)
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def text_of(node: ast.AST | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


@functools.cache
def _fields_with_nodes(kind: Any) -> tuple[str, ...]:
    return () if kind is ast.Constant else tuple(name for name in kind._fields if name not in _PLAIN_FIELDS)


class Tree:
    def __init__(self, module: ast.Module) -> None:
        self.module = module
        self.parents: dict[ast.AST, ast.AST] = {}
        self._by_type: dict[type, list[Any]] = defaultdict(list)
        self._bindings: dict[str, dict[ast.AST, Binding | None]] = {}
        pending: list[ast.AST] = [module]
        for node in pending:
            self._by_type[type(node)].append(node)
            kind: type = type(node)
            for field in _fields_with_nodes(kind):  # ast.iter_child_nodes takes twice as long
                value = getattr(node, field)
                for child in value if type(value) is list else (value,):
                    if isinstance(child, ast.AST):
                        self.parents[child] = node
                        pending.append(child)
        self.imports = list(self._imports())
        self._imported = {self.bound_name(alias) for alias, _ in self.imports} | {"torch"}

    def all(self, kind: type[Node]) -> list[Node]:
        return self._by_type[kind]

    def statement_starts(self) -> list[int]:
        """The lines on which a statement, a clause or a decorator starts."""
        starts = {1}
        for node in self.parents:
            if isinstance(node, ast.stmt | ast.ExceptHandler):
                starts.update(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
        return sorted(starts.union(case.pattern.lineno for case in self.all(ast.match_case)))

    def ancestry(self, node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Each node round this one, from the nearest, with its child on the way."""
        while parent := self.parents.get(node):
            yield parent, node
            node = parent

    def _imports(self) -> Iterator[tuple[ast.alias, str]]:
        """Each imported name with its dotted path, which starts with a dot if the import is relative."""
        for plain in self.all(ast.Import):
            yield from ((alias, alias.name) for alias in plain.names)
        for statement in self.all(ast.ImportFrom):
            module = "." * statement.level + (statement.module or "")
            yield from ((alias, f"{module}.{alias.name}") for alias in statement.names)

    @staticmethod
    def bound_name(alias: ast.alias) -> str:
        return alias.asname or alias.name.partition(".")[0]

    def _scopes(self, node: ast.AST) -> Iterator[ast.AST]:
        """Those in which a name here is looked up. Decorators and defaults belong to the scope outside."""
        is_innermost = True
        for parent, child in self.ancestry(node):
            if not isinstance(parent, _SCOPES):
                continue
            is_in_header = isinstance(parent, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) and (
                not isinstance(child, ast.stmt) and not isinstance(node, ast.arg)
            )
            if is_in_header:
                continue
            if is_innermost or not isinstance(parent, ast.ClassDef):
                yield parent
            is_innermost = False

    def _bindings_of(self, name: str) -> dict[ast.AST, Binding | None]:
        """By scope. An import outranks an assignment, which is mostly its stand-in under `except ImportError`."""
        if name not in self._bindings:
            others: list[ast.AST] = [each for each in self.all(ast.arg) if each.arg == name]
            others += [each for each in self.all(ast.Name) if each.id == name and isinstance(each.ctx, ast.Store)]
            others += [each for each in self.all(ast.FunctionDef) + self.all(ast.ClassDef) if each.name == name]
            found: dict[ast.AST, Binding | None] = {next(self._scopes(each)): None for each in others}
            for alias, path in reversed(self.imports):
                if self.bound_name(alias) == name:
                    binds_package = "." in alias.name and not alias.asname
                    found[next(self._scopes(alias))] = Binding(name if binds_package else path, alias)
            self._bindings[name] = found
        return self._bindings[name]

    def binding(self, name: str, place: ast.AST) -> Binding | None:
        if name not in self._imported:
            return None
        by_scope = self._bindings_of(name)
        for scope in self._scopes(place):
            if scope in by_scope:
                return by_scope[scope]
        return Binding("torch", ast.alias("torch")) if name == "torch" else None  # as from a star import

    def chain(self, name: ast.Name) -> list[ast.expr]:
        """The name, and each attribute that is taken of it in turn."""
        links: list[ast.expr] = [name]
        while isinstance(parent := self.parents[links[-1]], ast.Attribute):
            links.append(parent)
        return links

    def path(self, node: ast.AST) -> str:
        """The dotted name that an expression stands for, or "" if it does not start at an import."""
        if isinstance(node, ast.Attribute):
            start = self.path(node.value)
            return start and f"{start}.{node.attr}"
        binding = self.binding(node.id, node) if isinstance(node, ast.Name) else None
        return binding.path if binding else ""

    def is_in_annotation(self, node: ast.AST) -> bool:
        return any(
            child is getattr(parent, "annotation", None) or child is getattr(parent, "returns", None)
            for parent, child in self.ancestry(node)
        )

    def call_of(self, function: ast.AST) -> ast.Call | None:
        parent = self.parents[function]
        return parent if isinstance(parent, ast.Call) and parent.func is function else None
