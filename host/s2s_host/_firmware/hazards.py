"""Valid viper that MicroPython 1.25 compiles to wrong code, without a warning."""

import ast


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
