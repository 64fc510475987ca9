"""Strings that name a CUDA device or back end, and the tests on them."""

import ast
import re
from collections.abc import Iterator

from opdispatch.registry.porting import porting
from opdispatch.reports.model import Code
from opdispatch.scanning.portable import asks_chosen_device, is_portable
from opdispatch.scanning.tree import Tree, edit_of, last_name, text_of
from opdispatch.scanning.uses import Use

_SPELLINGS = {"cuda": "npu", "nccl": "hccl", "CUDA": "NPU", "NCCL": "HCCL"}
_WORD = re.compile("|".join(_SPELLINGS))
_INDEX = r"(?:\d+|%\(?\w*\)?[dis]|\{\w*(?::d)?\})"
_DEVICE = re.compile(rf"cuda(?::{_INDEX}?|\{{\}})?(?:, ?cuda:\d+)*|torch\.cuda\.\w+Tensor")
_BACK_END = re.compile(r"nccl|NCCL|(?:cpu:\w+, ?)?cuda:nccl(?:, ?cpu:\w+)?")
_OTHER_CHOICE = re.compile(r"(?:cpu|gpu|mps|xpu|xla|tpu|hpu|mlu|musa|meta|auto|gloo|mpi|ucc|xccl|none)(?::\d+)?|")
_PATTERN_FOR_DEVICES = re.compile(r"[\^(?:]*(\w+\|)*cuda(\|\w+)*([)$:(\\.\[]\S*)?")
_PART_OF_CUDA = re.compile(r"cud?")

# Callees, keywords and variables whose strings are for people, or name a file or a field.
_NOT_DEVICES = re.compile(
    r"print|pprint|echo|write|debug|info|warn|warning|warning_once|error|exception|critical|log|skip|exit|Path|open"
    r"|add_argument|add_argument_group|option|setattr|getLogger|\w*(?:Error|Exception|Warning)"
    r"|(?i:(?:\w+_)?(?:help|dest|metavar|desc|description|doc|title|label|msg|message|reason|note|text|tag|suffix"
    r"|dir|folder|path|file|filename)s?)|__all__"
)
_LIBRARY_CHOICES = ("accelerator", "provider", "providers", "tree_method", "target")
_TESTING_METHODS = ("startswith", "endswith", "find", "index", "count")
_LOOKUPS = ("get", "pop", "setdefault")
_CONTAINERS = (ast.Tuple, ast.List, ast.Set)

Literal = ast.Constant | ast.JoinedStr


def respelled(text: str) -> str:
    return _WORD.sub(lambda word: _SPELLINGS[word[0]], text)


def _template(node: Literal) -> str:
    """With `{}` for each field of an f-string."""
    if isinstance(node, ast.JoinedStr):
        return "".join(text_of(part) or "{}" for part in node.values)
    return text_of(node)


def _is_device(text: str) -> bool:
    return bool(_DEVICE.fullmatch(text) or _BACK_END.fullmatch(text))


def _whole_value(tree: Tree, node: ast.AST) -> tuple[ast.AST, ast.AST]:
    """The value that this string is part of or an alternative in, after what holds that value."""
    for parent, child in tree.ancestry(node):
        is_joined = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add | ast.Mod) and child is parent.left
        is_alternative = isinstance(parent, ast.IfExp | ast.BoolOp | ast.FormattedValue | ast.JoinedStr)
        if not (is_joined or is_alternative or isinstance(parent, _CONTAINERS)):
            break
    return parent, child


def _receiver(tree: Tree, holder: ast.AST, value: ast.AST) -> str:
    """The name of the variable, keyword, key or function that gets the value."""
    if isinstance(holder, ast.keyword):
        return holder.arg or ""
    if isinstance(holder, ast.Assign):
        return last_name(holder.targets[0])
    if isinstance(holder, ast.AnnAssign):
        return last_name(holder.target)
    if isinstance(holder, ast.Dict) and value in holder.values:
        return text_of(holder.keys[holder.values.index(value)])
    return last_name(holder) if isinstance(holder, ast.Call) else ""


def _is_about_devices(node: ast.AST) -> bool:
    return any(re.search("device|dev$|backend", last_name(each), re.IGNORECASE) for each in ast.walk(node))


def _lookups(tree: Tree) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each table that is indexed, with the key."""
    yield from ((each.value, each.slice) for each in tree.all(ast.Subscript))
    for call in tree.all(ast.Call):
        if isinstance(call.func, ast.Attribute) and call.func.attr in _LOOKUPS and call.args:
            yield call.func.value, call.args[0]
    for test in tree.all(ast.Compare):
        if isinstance(test.ops[0], ast.In | ast.NotIn):
            yield test.comparators[0], test.left


class _Strings:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def _name_of_table(self, table: ast.Dict) -> str:
        return _receiver(self.tree, self.tree.parents[table], table)

    def _is_by_device(self, table: ast.Dict) -> bool:
        """Whether its keys are devices. In a dict of settings, "cuda" is the name of a field."""
        keys = [text_of(key) for key in table.keys]
        if any(key and _OTHER_CHOICE.fullmatch(key) for key in keys):
            return True
        if not all(map(_is_device, keys)):
            return False
        name = self._name_of_table(table)
        return any(_is_device(text_of(value)) for value in table.values) or any(
            not text_of(key) and (indexed is table or (name and last_name(indexed) == name))
            for indexed, key in _lookups(self.tree)
        )

    def _is_field(self, node: Literal) -> bool:
        """Whether it is a key of something that is not known to be indexed by device."""
        parent = self.tree.parents[node]
        if _template(node) not in _SPELLINGS:
            return False
        if isinstance(parent, ast.Dict):
            return node in parent.keys and not self._is_by_device(parent)
        indexed = next((table for table, key in _lookups(self.tree) if key is node), None)
        if indexed is None or last_name(indexed) == "Literal" or _is_about_devices(indexed):
            return False
        tables = [each for each in self.tree.all(ast.Dict) if self._name_of_table(each) == last_name(indexed)]
        if isinstance(parent, ast.Compare) and not tables:
            return last_name(indexed) in ("argv", "modules", "environ", "kwargs", "__version__")
        return not any(map(self._is_by_device, tables))

    def _is_prose(self, node: Literal) -> bool:
        holder, value = _whole_value(self.tree, node)
        if isinstance(holder, ast.BinOp):  # the end of a path or a sentence
            return not isinstance(value, _CONTAINERS)
        if isinstance(holder, ast.Expr | ast.Raise) or (isinstance(holder, ast.Assert) and value is holder.msg):
            return True
        if isinstance(holder, ast.Call) and self.tree.path(holder.func).startswith(("os.path.", "importlib.")):
            return True
        if isinstance(holder, ast.Call) and last_name(holder) in ("getattr", "hasattr"):
            return value in holder.args[1:2] and self.tree.path(holder.args[0]) != "torch"
        if isinstance(holder, ast.Compare):
            names = (last_name(each) for each in (holder.left, *holder.comparators))
            return any(_NOT_DEVICES.fullmatch(name) and "device" not in name.lower() for name in names)
        receiver = _receiver(self.tree, holder, value)
        is_device_variable = isinstance(holder, ast.Assign) and "device" in receiver.lower()
        return bool(_NOT_DEVICES.fullmatch(receiver)) and not is_device_variable

    def _doubt(self, node: Literal) -> str | None:
        """Why this may be no device of PyTorch's."""
        holder, value = _whole_value(self.tree, node)
        receiver = _receiver(self.tree, holder, value)
        if receiver in _LIBRARY_CHOICES and not isinstance(holder, ast.Assign):
            return f"what takes {receiver}= may not know the NPU"
        among = self.tree.parents[node]
        is_passed = not isinstance(holder, ast.Compare) and receiver not in (*_TESTING_METHODS, "choices")
        if isinstance(among, ast.List | ast.Set) and is_passed and _template(node) in _SPELLINGS:
            others = [text_of(each) for each in among.elts]
            if not all(_is_device(each) or _OTHER_CHOICE.fullmatch(each) for each in others):
                return "it stands among words that are not devices"
        return None

    def _of_device(self, node: Literal, text: str) -> Use:
        holder, _ = _whole_value(self.tree, node)
        is_test = isinstance(holder, ast.Compare | ast.MatchValue) or (
            isinstance(holder, ast.Call) and last_name(holder) in _TESTING_METHODS
        )
        noun = "back end" if _BACK_END.fullmatch(text) else "device"
        message = f'the {noun} "{text}" needs CUDA'
        if is_test:
            message = f'this test for "{text}" goes the other way on the NPU'
        fix = f'use "{respelled(text)}"'
        if doubt := self._doubt(node):
            return Use(node.lineno, message, f"{fix} if that is meant; it is not rewritten, since {doubt}")
        operands = [holder.left, *holder.comparators] if isinstance(holder, ast.Compare) else []
        if any(isinstance(each, ast.Subscript) and isinstance(each.slice, ast.Slice) for each in operands):
            fix = f'test with startswith("{respelled(text)}"); it is not rewritten, since the slice counts letters'
            return Use(node.lineno, message, fix, holds_others=True, code="cuda_test")
        if is_test and asks_chosen_device(self.tree, holder):
            fix = f'test for "{respelled(text)}" too; it is not rewritten, since this file chooses between the two'
            return Use(node.lineno, message, fix, holds_others=True)
        asks_tensor = any(ast.unparse(each).endswith(".device.type") for each in operands)
        is_option = _receiver(self.tree, holder, node) in ("default", "choices")
        is_passed = isinstance(holder, ast.Call | ast.keyword) and not is_option and not is_test
        edits = (edit_of(node, "string"),)
        code: Code | None = "cuda_test" if is_test else None
        return Use(
            node.lineno, message, fix, edits, code=code, survives_transfer=asks_tensor, needs_torch_npu=is_passed
        )

    def _of_other_spelling(self, node: Literal, text: str) -> Use | None:
        """A test that finds "cuda" without spelling it as a device does, or a variable of CUDA's."""
        holder, _ = _whole_value(self.tree, node)
        if text in porting().variables:
            if "environ" in ast.dump(holder) or last_name(holder) in ("getenv", "putenv"):
                fix = f"use {porting().variables[text]}; it is not rewritten, since what sets it must change too"
                return Use(node.lineno, f"{text} has no say on the NPU", fix, survives_transfer=True)
            return None
        is_test = isinstance(holder, ast.Compare) or last_name(holder) in _TESTING_METHODS
        if text == "CUDA":
            is_raised = is_test and any(last_name(each) == "upper" for each in ast.walk(holder))
            return self._of_device(node, text) if is_raised else None
        if _PART_OF_CUDA.fullmatch(text):
            is_indirect = is_test and _is_about_devices(holder)
        elif isinstance(holder, ast.Call) and self.tree.path(holder.func).startswith("re."):
            is_indirect = node in holder.args[:1] and bool(_PATTERN_FOR_DEVICES.fullmatch(text))
        else:
            is_indirect = False
        if not is_indirect:
            return None
        fix = 'test for "npu"; it is not rewritten, since it is a pattern and not a device'
        return Use(
            node.lineno, "this test for CUDA goes the other way on the NPU", fix, holds_others=True, code="cuda_test"
        )

    def _use(self, node: Literal, text: str) -> Use | None:
        is_pattern = self.tree.path(getattr(self.tree.parents[node], "func", node)).startswith("re.")
        if not _is_device(text) or (is_pattern and "{" in text):
            return self._of_other_spelling(node, text)
        return None if self._is_prose(node) or self._is_field(node) else self._of_device(node, text)

    def _offsets(self) -> Iterator[Use]:
        """As in `int(device[5:])`, which counts on the length of "cuda:"."""
        for node in self.tree.all(ast.Subscript):
            start = node.slice.lower if isinstance(node.slice, ast.Slice) else node.slice
            skips_prefix = isinstance(start, ast.Constant) and start.value == len("cuda:")
            if skips_prefix and re.search(r"(?i)device(_?(str|name))?\)?$", ast.unparse(node.value)):
                fix = "use torch.device(...).index; it is not rewritten, since the index counts letters"
                yield Use(node.lineno, 'this counts on the length of "cuda:"', fix, holds_others=True)

    def uses(self) -> Iterator[Use]:
        plain = [node for node in self.tree.all(ast.Constant) if not isinstance(self.tree.parents[node], ast.JoinedStr)]
        literals: list[Literal] = [*plain, *self.tree.all(ast.JoinedStr)]
        for node in literals:
            text = _template(node)
            if not (_WORD.search(text) or _PART_OF_CUDA.fullmatch(text)):
                continue
            if (use := self._use(node, text)) and not is_portable(self.tree, node):
                yield use
        yield from self._offsets()


def uses(tree: Tree) -> Iterator[Use]:
    return _Strings(tree).uses()
