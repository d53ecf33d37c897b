"""Translates viper expressions into Python that computes the same 32-bit values.

Types follow viper's rules: literals and pointer loads are `int`, an operation takes the type of its
left operand, and a local keeps the type first stored in it. `int` arithmetic is left as it is, since
the firmware never lets it overflow. `uint` arithmetic is masked only where high bits would show.
"""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass

from s2s_host._sim.runtime.words import MASK, PREFIX, SIGN, to_int

POINTER_BITS = {"ptr": 8, "ptr8": 8, "ptr16": 16, "ptr32": 32}
CASTS = ("int", "uint", "bool", *POINTER_BITS)
_WORDS = ("int", "uint")
_FOLDS: dict[type[ast.AST], Callable[..., int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
}


@dataclass(frozen=True)
class Value:
    node: ast.expr
    type: str = "object"  # one of CASTS, "address" or "object"
    bits: int | None = None  # where known, 0 <= value < 2**bits; a uint without it still needs its mask

    @property
    def literal(self) -> int | None:
        node = self.node
        return node.value if isinstance(node, ast.Constant) and type(node.value) is int else None

    def within(self, bits: int) -> bool:
        return self.bits is not None and self.bits <= bits

    def masked(self, bits: int) -> ast.expr:
        return self.node if self.within(bits) else _apply(self.node, ast.BitAnd(), (1 << bits) - 1)

    def exact(self) -> ast.expr:
        return self.masked(32) if self.type == "uint" else self.node

    def signed(self) -> "Value":
        if self.type != "uint" or self.within(31):
            return Value(self.node, "int", self.bits)
        return Value(_apply(_apply(self.masked(32), ast.BitXor(), SIGN), ast.Sub(), SIGN), "int")


def _apply(node: ast.expr, op: ast.operator, number: int) -> ast.expr:
    return ast.BinOp(node, op, ast.Constant(number))


def _number(number: int, type_: str = "int") -> Value:
    return Value(ast.Constant(number), type_, number.bit_length() if number >= 0 else None)


def call(helper: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(PREFIX + helper, ast.Load()), list(arguments), [])


def _result_bits(left: Value, op: ast.operator, right: Value) -> int | None:
    known = [value.bits for value in (left, right) if value.bits is not None]
    if isinstance(op, ast.BitAnd):
        return min(known, default=None)
    if isinstance(op, ast.BitOr | ast.BitXor) and len(known) == 2:
        return max(known)
    return None


class Expressions:
    """The expressions of one viper function. `constants` holds the module's `const()` integers."""

    def __init__(self, constants: dict[str, int], checked: bool) -> None:
        self.locals: dict[str, str] = {}
        self.checked = checked
        self._constants = constants

    def translate(self, node: ast.expr) -> Value:
        value = self._translate(node)
        if not hasattr(value.node, "lineno"):
            ast.copy_location(value.node, node)
        return value

    def exact(self, node: ast.expr) -> ast.expr:
        return self.translate(node).exact()

    def cast(self, type_: str, value: Value) -> Value:
        if type_ not in _WORDS:
            return Value(call(type_, value.exact()), type_)
        if value.type in POINTER_BITS:
            return Value(call("address", value.node), "address")
        if value.type == "address":
            return value
        if value.literal is not None:
            return _number(value.literal & MASK if type_ == "uint" else to_int(value.literal), type_)
        if value.type not in _WORDS:
            return Value(call(type_, value.node), type_, 32 if type_ == "uint" else None)
        return value.signed() if type_ == "int" else Value(value.node, "uint", value.bits)

    def _translate(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=bool()):
                return Value(node, "bool")
            case ast.Constant(value=int(number)):
                return _number(number)
            case ast.Name(id=name) if name in self.locals:
                return Value(node, self.locals[name], 32 if self.locals[name] == "uint" else None)
            case ast.Name(id=name) if name in self._constants:
                return _number(self._constants[name])
            case ast.Call(func=ast.Name(id=name), args=[argument]) if name in CASTS:
                return self.cast(name, self.translate(argument))
            case ast.BinOp():
                return self._binary(self.translate(node.left), node.op, self.translate(node.right))
            case ast.UnaryOp(op=ast.UAdd() | ast.USub() | ast.Invert()):
                return self._unary(node.op, self.translate(node.operand))
            case ast.Subscript():
                return self.item(node)[0]
            case ast.IfExp():
                body, other = self.translate(node.body), self.translate(node.orelse)
                choice = ast.IfExp(self.exact(node.test), body.exact(), other.exact())
                return Value(choice, other.type, 32 if body.type == other.type == "uint" else None)
            case ast.BoolOp():
                values = [self.translate(value) for value in node.values]
                return Value(ast.BoolOp(node.op, [value.exact() for value in values]), values[-1].type)
            case ast.NamedExpr():
                value = self.translate(node.value)
                self.locals.setdefault(node.target.id, value.type)
                return Value(ast.NamedExpr(node.target, value.exact()), value.type)
        self.translate_fields(node)
        return Value(node, "bool" if isinstance(node, ast.Compare | ast.UnaryOp) else "object")

    def translate_fields(self, node: ast.AST) -> None:
        """Translate, in place, each expression directly under a node that viper treats as Python does."""
        for name, field in ast.iter_fields(node):
            if isinstance(field, ast.expr):
                setattr(node, name, self.exact(field))
            elif isinstance(field, list):
                for position, item in enumerate(field):
                    if isinstance(item, ast.expr):
                        field[position] = self.exact(item)
                    elif isinstance(item, ast.keyword | ast.withitem):
                        self.translate_fields(item)

    def item(self, node: ast.Subscript) -> tuple[Value, int | None]:
        """A subscript, and its width in bits if it goes through a pointer."""
        base, position = self.translate(node.value), self.translate(node.slice)
        bits, index = POINTER_BITS.get(base.type), position.exact()
        if bits and self.checked and position.bits is None:
            index = call("check_index", index)
        item = ast.copy_location(ast.Subscript(base.node, index, node.ctx), node)
        return Value(item, "int" if bits else "object", None if bits == 32 else bits), bits

    def _unary(self, op: ast.unaryop, value: Value) -> Value:
        if value.type == "int" and value.literal is not None:
            return _number(_FOLDS[type(op)](value.literal))
        return self._arithmetic(ast.UnaryOp(op, value.node), value.type)

    def _binary(self, left: Value, op: ast.operator, right: Value) -> Value:
        if "address" in (left.type, right.type):
            return Value(ast.BinOp(left.exact(), op, right.exact()), "address")
        if left.type not in _WORDS or right.type not in _WORDS:
            return Value(ast.BinOp(left.exact(), op, right.exact()))
        if left.type == right.type == "int" and left.literal is not None and right.literal is not None:
            return _number(_FOLDS[type(op)](left.literal, right.literal))
        if isinstance(op, ast.LShift | ast.RShift):
            return self._shift(left, op, right)
        if left.type == "int":
            right = right.signed()
        if self.checked and isinstance(op, ast.FloorDiv):
            return Value(call("check_divide", left.node, right.node), left.type)
        node = ast.BinOp(left.node, op, right.node)
        if isinstance(op, ast.BitAnd | ast.BitOr | ast.BitXor):
            return Value(node, left.type, _result_bits(left, op, right))
        return self._arithmetic(node, left.type)

    def _shift(self, left: Value, op: ast.operator, right: Value) -> Value:
        count = right.exact()
        if self.checked and not right.within(5):
            count = call("check_shift", count)
        if isinstance(op, ast.LShift):
            return self._arithmetic(ast.BinOp(left.node, op, count), left.type)
        bits = 32 if left.type == "uint" and left.bits is None else left.bits
        if bits is not None:
            bits = max(bits - (right.literal or 0), 0)
        return Value(ast.BinOp(left.exact(), op, count), left.type, bits)

    def _arithmetic(self, node: ast.expr, type_: str) -> Value:
        return Value(call("check_int", node) if self.checked and type_ == "int" else node, type_)
