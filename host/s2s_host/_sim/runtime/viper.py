"""Rewrites a module's `@micropython.viper` functions so that CPython runs them as a 32-bit board does."""

import ast
from copy import deepcopy

from s2s_host._sim.runtime.expressions import CASTS, Expressions, Value, call
from s2s_host._sim.runtime.words import PREFIX


def rewrite(module: ast.Module, checked: bool) -> None:
    """Rewrite in place. Line numbers are kept, so tracebacks and coverage point at the real source."""
    constants = _constants(module)
    for node in list(ast.walk(module)):
        if isinstance(node, ast.FunctionDef) and "micropython.viper" in map(ast.unparse, node.decorator_list):
            if checked:
                refuse_miscompiled(node)
            _Function(Expressions(constants, checked)).rewrite(node)
    ast.fix_missing_locations(module)


def _constants(module: ast.Module) -> dict[str, int]:
    """The names that MicroPython's parser replaces with integer literals."""
    constants: dict[str, int] = {}
    for node in module.body:
        match node:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=ast.Call(ast.Name(id="const"), [argument]))
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.Call(ast.Name(id="const"), [argument]))
            ):
                number = Expressions(constants, checked=False).translate(deepcopy(argument)).literal
                if number is not None:
                    constants[name] = number
    return constants


class _Function:
    def __init__(self, expressions: Expressions) -> None:
        self._expressions = expressions
        self._locals = expressions.locals

    def rewrite(self, function: ast.FunctionDef) -> None:
        conversions: list[ast.stmt] = []
        for parameter in function.args.args:
            name, type_ = parameter.arg, ast.unparse(parameter.annotation or ast.Name("object"))
            self._locals[name] = type_ if type_ in CASTS else "object"
            if type_ in CASTS:
                value = call(type_, ast.Name(name, ast.Load()))
                conversions.append(
                    ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], value), parameter)
                )
        function.body = conversions + self._block(function.body)

    def _block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        return [ast.copy_location(new, old) for old in block for new in self._statement(old)]

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        match node:
            case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target, value=ast.expr() as value):
                return [ast.Assign(*self._assignment(target, value))]
            case ast.Assign():
                held = self._hold(node.value)
                return [held[0], *(ast.Assign(*self._assignment(target, held[1])) for target in node.targets)]
            case ast.AugAssign():
                return self._augmented(node)
            case ast.For(target=ast.Name(id=name)):
                self._locals.setdefault(name, self._counter_type(node.iter))
        self._expressions.translate_fields(node)
        for owner in (node, *getattr(node, "handlers", ())):
            for field in ("body", "orelse", "finalbody"):
                if hasattr(owner, field):
                    setattr(owner, field, self._block(getattr(owner, field)))
        return [node]

    def _hold(self, node: ast.expr) -> tuple[ast.stmt, ast.expr]:
        """Evaluate once into a new local: the statement that does so, and the local."""
        name = f"{PREFIX}{len(self._locals)}"
        statement = ast.Assign(*self._assignment(ast.Name(name, ast.Store()), node))
        return statement, ast.copy_location(ast.Name(name, ast.Load()), node)

    def _type(self, node: ast.expr) -> str:
        return self._expressions.translate(deepcopy(node)).type

    def _counter_type(self, iterable: ast.expr) -> str:
        """Only a `range` with a constant step counts natively, in the type of its start."""
        match iterable:
            case ast.Call(ast.Name(id="range"), [_]):
                return "int"
            case ast.Call(ast.Name(id="range"), [start, _, *steps]):
                if all(self._expressions.translate(deepcopy(step)).literal is not None for step in steps):
                    return self._type(start)
        return "object"

    def _augmented(self, node: ast.AugAssign) -> list[ast.stmt]:
        target, before = node.target, []
        if self._type(target) == "object":
            self._expressions.translate_fields(node)
            return [node]
        if isinstance(target, ast.Subscript) and not isinstance(target.slice, ast.Name | ast.Constant):
            statement, target.slice = self._hold(target.slice)
            before.append(statement)
        current = deepcopy(target)
        current.ctx = ast.Load()
        value = ast.copy_location(ast.BinOp(current, node.op, node.value), node)
        return [*before, ast.Assign(*self._assignment(target, value))]

    def _assignment(self, target: ast.expr, source: ast.expr) -> tuple[list[ast.expr], ast.expr]:
        if isinstance(target, ast.Tuple) and isinstance(source, ast.Tuple):
            pairs = [self._assignment(*pair) for pair in zip(target.elts, source.elts, strict=True)]
            targets = ast.Tuple([targets[0] for targets, _ in pairs], ast.Store())
            return [targets], ast.Tuple([value for _, value in pairs], ast.Load())
        value = self._expressions.translate(source)
        if isinstance(target, ast.Name):
            self._locals.setdefault(target.id, value.type)
            return [target], value.exact()
        if isinstance(target, ast.Subscript):
            item, bits = self._expressions.item(target)
            return [item.node], self._stored(value, bits) if bits else value.exact()
        return [self._expressions.exact(target)], value.exact()

    def _stored(self, value: Value, bits: int) -> ast.expr:
        """Narrow views are unsigned and the 32-bit view is signed, as viper's loads are."""
        if bits == 32:
            return value.signed().node
        if self._expressions.checked and value.type != "uint" and not value.within(bits):
            value = Value(call("check_store", value.node, ast.Constant(bits)), "int")
        return value.masked(bits)


# Valid viper that MicroPython 1.25 compiles to wrong code, without a warning.


def refuse_miscompiled(function: ast.FunctionDef) -> None:
    _refuse_negated_locals(function)
    _refuse_chained_stores(function)


def _refuse_chained_stores(function: ast.FunctionDef) -> None:
    for node in ast.walk(function):
        if isinstance(node, ast.Assign) and any(
            isinstance(item, ast.Subscript) for item in node.targets[:-1]
        ):
            raise SyntaxError(
                f"{function.name}, line {node.lineno}: MicroPython 1.25's viper can lose the value after "
                f"the first store in `{ast.unparse(node)}`; write one store a statement"
            )


def _refuse_negated_locals(function: ast.FunctionDef) -> None:
    """MicroPython 1.25 works out `-x` and `~x` in the register that holds `x`, and so overwrites `x`."""
    nodes = list(ast.walk(function))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    names |= {parameter.arg for parameter in function.args.args}
    harmless: list[ast.expr] = []  # where the old value is finished with
    for node in nodes:
        match node:
            case ast.Return(value=ast.expr() as value):
                harmless += _branches(value)
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                harmless += [branch for branch in _branches(value) if _negated(branch) == name]
            case ast.UnaryOp() if _negated(node) in names and node not in harmless:
                raise SyntaxError(
                    f"{function.name}, line {node.lineno}: MicroPython 1.25's viper overwrites the local in "
                    f"`{ast.unparse(node)}`; write `0 - x` or `x ^ -1`"
                )


def _branches(node: ast.expr) -> list[ast.expr]:
    return [node.body, node.orelse] if isinstance(node, ast.IfExp) else [node]


def _negated(node: ast.expr) -> str | None:
    match node:
        case ast.UnaryOp(
            ast.USub() | ast.Invert(), ast.Name(name) | ast.Call(ast.Name("int" | "uint"), [ast.Name(name)])
        ):
            return name
    return None
