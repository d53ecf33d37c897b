"""Puts the hand-written Thumb kernels of firmware/thumb/ in the place of their portable twins."""

import ast

THUMB_ARCHITECTURES = ("armv6m", "armv7m")


def _functions(source: str) -> dict[str, slice]:
    """The lines of each top-level function, with its decorators."""
    return {
        node.name: slice(min([node.lineno] + [d.lineno for d in node.decorator_list]) - 1, node.end_lineno)
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef)
    }


def overlaid(portable: str, thumb: str) -> str:
    """`portable`, with each function that `thumb` also defines replaced. The rest of `thumb` is ignored."""
    lines, twins = portable.splitlines(keepends=True), thumb.splitlines(keepends=True)
    places, replacements = _functions(portable), _functions(thumb)
    if strays := replacements.keys() - places.keys():
        raise ValueError(f"these Thumb kernels have no portable twin: {', '.join(sorted(strays))}")
    for name in sorted(replacements, key=lambda name: places[name].start, reverse=True):
        lines[places[name]] = twins[replacements[name]]
    return "".join(lines)
