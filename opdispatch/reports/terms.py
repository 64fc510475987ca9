"""What the user's running line calls an op and its arguments."""

import ast
from types import FrameType, ModuleType
from typing import NamedTuple

import executing

LONGEST_TERM = 40  # characters

# By operator, words of the names of the aten ops that it calls.
_OPERATORS: dict[type[ast.AST], str] = {
    **{ast.Add: "add", ast.Sub: "sub rsub", ast.Mult: "mul", ast.Div: "div", ast.FloorDiv: "floor", ast.Pow: "pow"},
    **{ast.Mod: "remainder", ast.MatMult: "matmul mm bmm mv dot", ast.USub: "neg", ast.Invert: "not"},
    **{ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Subscript: "index"},
}


class Terms(NamedTuple):
    function: str  # as the line writes it
    is_direct: bool  # the op gets the line's own operands, and not tensors that PyTorch or a library made of them
    operands: list[ast.expr]
    keywords: dict[str | None, ast.expr]

    def argument(self, name: str, position: int) -> str:
        """An argument of the op's schema, as the line writes it, or else as PyTorch's manual does."""
        public_name = "input" if name == "self" else name
        node = self.operands[position] if position < len(self.operands) else self.keywords.get(public_name)
        if node is None or isinstance(node, ast.Constant | ast.Starred) or len(ast.unparse(node)) > LONGEST_TERM:
            return public_name
        return ast.unparse(node)


def _is_module(node: ast.expr, frame: FrameType) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    # Reading a function's locals would keep its tensors alive.
    return isinstance(node, ast.Name) and isinstance(frame.f_globals.get(node.id), ModuleType)


def _of_call(call: ast.Call, frame: FrameType, op: str) -> Terms:
    function, operands = call.func, list(call.args)
    name = ast.unparse(function)
    if isinstance(function, ast.Attribute) and not _is_module(function.value, frame):
        operands.insert(0, function.value)
        name = f".{function.attr}"
    is_direct = f"_{name.rpartition('.')[2].strip('_')}_" in f"_{op}_"
    return Terms(name[-LONGEST_TERM:], is_direct, operands, {each.arg: each.value for each in call.keywords})


def _operation(node: ast.AST) -> tuple[ast.AST, list[ast.expr]]:
    if isinstance(node, ast.BinOp):
        return node.op, [node.left, node.right]
    if isinstance(node, ast.AugAssign):
        return node.op, [node.target, node.value]
    if isinstance(node, ast.UnaryOp):
        return node.op, [node.operand]
    if isinstance(node, ast.Compare):
        return node.ops[0], [node.left, *node.comparators]
    if isinstance(node, ast.Subscript):
        return node, [node.value, node.slice]
    return node, []


def terms_at(frame: FrameType, op: str) -> Terms | None:
    """For a frame under which this aten op, named without its overload, is running."""
    node = executing.Source.executing(frame).node
    if node is None:
        return None
    if isinstance(node, ast.Call):
        return _of_call(node, frame, op)
    operator, operands = _operation(node)
    is_direct = not set(_OPERATORS.get(type(operator), "").split()).isdisjoint(op.split("_"))
    text = ast.unparse(node)
    return Terms(text if len(text) <= LONGEST_TERM else f"torch.{op.strip('_')}", is_direct, operands, {})
