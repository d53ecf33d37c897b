"""Writes the firmware's constants into the modules that import them, just before they are compiled.

MicroPython inlines a `const` only in its own module. Elsewhere each use is a search of a dictionary, and
each name takes room on the heap. The source means the same with or without this step, and keeps its lines.

A constant is an upper-case name that a module sets once, to an integer. An enumeration is a class that holds
only integers, such as `limits.Measurement`. Either loses its name if no module still mentions it, so a script
that runs beside the compiled firmware cannot count on importing one.
"""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import cast

_SMALL_INT = 2**30  # viper treats a larger literal as an object

_Values = dict[str, int]  # by the text that stands for each: "ROW", or "Tier.GOLD"
_Edit = tuple[ast.stmt | ast.expr, str]


def inlined(sources: Mapping[str, str]) -> dict[str, str]:
    """`sources` holds the text of each module by its dotted name."""
    trees = {name: ast.parse(text, name) for name, text in sources.items()}
    defined = {name: _definitions(tree) for name, tree in trees.items()}
    texts = {name: _edited(sources[name], _inlining(name, trees[name], defined)) for name in sources}
    trees = {name: ast.parse(text, name) for name, text in texts.items()}
    mentioned = {word for tree in trees.values() for word in _mentions(tree)}
    return {name: _edited(texts[name], _unnaming(trees[name], defined[name], mentioned)) for name in texts}


def _name(node: ast.AST) -> str:
    """The name that a node binds, or an empty one."""
    match node:
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.arg(arg=name):
            return name
        case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
            return name
        case ast.alias():
            return node.asname or node.name
    return ""


def _bound_once(tree: ast.Module) -> set[str]:
    return {name for name, count in Counter(map(_name, ast.walk(tree))).items() if count == 1}


def _mentions(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=word, ctx=ast.Load()) | ast.Attribute(attr=word) | ast.alias(name=word):
                yield word


def _integer(node: ast.expr, known: _Values) -> int | None:
    """The value of arithmetic on literals and known constants."""
    match node:
        case ast.Call(func=ast.Name(id="const"), args=[argument]):
            node = argument
    for part in ast.walk(node):
        arithmetic = ast.Constant | ast.BinOp | ast.UnaryOp | ast.operator | ast.unaryop | ast.Load
        if not (isinstance(part, arithmetic) or (isinstance(part, ast.Name) and part.id in known)):
            return None
    value = eval(compile(ast.Expression(node), "<constant>", "eval"), {}, known)
    return value if type(value) is int and abs(value) < _SMALL_INT else None


def _members(node: ast.stmt) -> _Values:
    """Those of an enumeration. Any other statement has none."""
    if not isinstance(node, ast.ClassDef) or node.bases:
        return {}
    members = {}
    for line in node.body[ast.get_docstring(node) is not None :]:
        match line:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=int(value))):
                members[f"{node.name}.{name}"] = value
            case _:
                return {}
    return members


def _definitions(tree: ast.Module) -> _Values:
    values: _Values = {}
    once = _bound_once(tree)
    for node in tree.body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) if name.isupper() and name in once:
                if (value := _integer(node.value, values)) is not None:
                    values[name] = value
            case ast.ClassDef() if node.name in once:
                values |= _members(node)
    return values


def _inlining(module: str, tree: ast.Module, defined: Mapping[str, _Values]) -> Iterator[_Edit]:
    """Each use becomes a literal, and a name that is then unused leaves its import."""
    imports = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module in defined]
    once = _bound_once(tree)
    values = dict(defined[module])
    for node in imports:
        names = {alias.name for alias in node.names if not alias.asname} & once
        values |= {text: v for text, v in defined[str(node.module)].items() if text.split(".")[0] in names}

    unused = {text.split(".")[0] for text in values}
    pending: list[ast.AST] = [tree]
    while pending:
        part = pending.pop()
        read = isinstance(part, ast.Name | ast.Attribute) and isinstance(part.ctx, ast.Load)
        if read and (text := ast.unparse(part)) in values:
            yield cast(ast.expr, part), f"({values[text]})"
        elif isinstance(part, ast.Name | ast.JoinedStr):  # Python 3.11 misplaces what is inside an f-string
            unused -= {inner.id for inner in ast.walk(part) if isinstance(inner, ast.Name)}
        else:
            pending += ast.iter_child_nodes(part)

    for node in imports:
        kept = ", ".join(ast.unparse(alias) for alias in node.names if _name(alias) not in unused)
        yield node, f"from {node.module} import {kept}" if kept else ""


def _unnaming(tree: ast.Module, values: _Values, mentioned: set[str]) -> Iterator[_Edit]:
    """A constant's value stays, so that the digest of its compiled module still depends on it."""
    for node in tree.body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) if name in values and name not in mentioned:
                yield node, f"_ = {values[name]}"
            case ast.ClassDef(name=name) if _members(node) and name not in mentioned:
                yield node, ""


def _edited(text: str, edits: Iterator[_Edit]) -> str:
    lines = text.encode().splitlines(keepends=True)  # a node's columns count bytes
    for node, new in sorted(edits, key=lambda edit: (edit[0].lineno, edit[0].col_offset), reverse=True):
        assert node.end_lineno
        first, last = node.lineno - 1, node.end_lineno - 1
        line = lines[first][: node.col_offset] + new.encode() + lines[last][node.end_col_offset :]
        lines[first : last + 1] = [line] + [b"\n"] * (last - first)
    return b"".join(lines).decode()
