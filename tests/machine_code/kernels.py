"""Finds the kernels in the firmware's source, and their machine code in the compiled `.mpy` files."""

import ast
import io
from dataclasses import dataclass
from pathlib import Path

from s2s_host._device.mpy import compile_firmware
from s2s_host._sim.runtime.expressions import CASTS
from support.micropython import BUILD

THUMB = "thumb"  # the hand-written twins, as against the three instruction sets that viper compiles to
VIPER, ASSEMBLY = "micropython.viper", "micropython.asm_thumb"
_KINDS = {2: VIPER, 3: ASSEMBLY}  # of code in an .mpy file
_NUMBERS_AFTER_CODE = (0, 1, 1, 3)  # by kind
FUNCTION_TABLE = object()


@dataclass(frozen=True)
class Kernel:
    code: bytes
    constants: tuple  # the module's constant objects: an int, FUNCTION_TABLE, or None for any other


def _modules(folder: Path):
    for path in sorted(folder.rglob("*.py")):
        name = ".".join(("s2s", *path.relative_to(folder).with_suffix("").parts)).removesuffix(".__init__")
        yield name, path.relative_to(folder), ast.parse(path.read_text(encoding="utf-8"))


def _decorated(tree, *decorators):
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    found = [node for node in functions if set(decorators) & set(map(ast.unparse, node.decorator_list))]
    return sorted(found, key=lambda node: node.lineno)


def _is_leaf(function, tree):
    """Whether it needs nothing of the interpreter but converting its arguments, and dividing."""
    known = {*CASTS, "range", *(parameter.arg for parameter in function.args.args)}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("const"))):
                known.add(name)
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    known |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
    return all(node.id in known for node in names) and not any(isinstance(n, ast.Attribute) for n in nodes)


def leaves(source: Path) -> set[str]:
    return {
        f"{module}.{function.name}"
        for module, _, tree in _modules(source / "s2s")
        for function in _decorated(tree, VIPER)
        if _is_leaf(function, tree)
    }


def twins(source: Path) -> set[str]:
    return {
        f"{module}.{function.name}"
        for module, _, tree in _modules(source / "thumb")
        for function in _decorated(tree, ASSEMBLY)
    }


def twin_headers(source: Path) -> dict[str, tuple[str, list[str]]]:
    """For each twin, the comment that opens it, and the parameters of the viper function it replaces."""
    parameters = {
        f"{module}.{function.name}": [parameter.arg for parameter in function.args.args]
        for module, _, tree in _modules(source / "s2s")
        for function in _decorated(tree, VIPER)
    }
    headers = {}
    for module, path, tree in _modules(source / "thumb"):
        lines = (source / "thumb" / path).read_text(encoding="utf-8").splitlines()
        for function in _decorated(tree, ASSEMBLY):
            name, comment = f"{module}.{function.name}", lines[function.lineno : function.body[0].lineno - 1]
            headers[name] = " ".join(" ".join(comment).replace("#", "").split()), parameters[name]
    return headers


def compiled(source: Path, target: str, cache: Path = BUILD / "mpy") -> dict[str, Kernel]:
    """The leaves for an instruction set, or the twins for THUMB, cut from the files that a board gets."""
    thumb = target == THUMB
    folder = compile_firmware("armv6m" if thumb else target, cache, source, thumb)
    wanted, kernels = twins(source) if thumb else leaves(source), {}
    for module, path, tree in _modules(source / "s2s"):
        if not any(name.rpartition(".")[0] == module for name in wanted):
            continue
        if thumb:
            lines = {node.name: node.lineno for node in tree.body if isinstance(node, ast.FunctionDef)}
            overlay = ast.parse((source / "thumb" / path).read_text(encoding="utf-8"))
            names = sorted((function.name for function in _decorated(overlay, ASSEMBLY)), key=lines.get)
        else:
            names = [function.name for function in _decorated(tree, VIPER)]
        file = _MpyFile((folder / "s2s" / path).with_suffix(".mpy").read_bytes())
        for name, code in zip(names, file.code[ASSEMBLY if thumb else VIPER], strict=True):
            if f"{module}.{name}" in wanted:
                kernels[f"{module}.{name}"] = Kernel(code, file.constants)
    return kernels


class _MpyFile:
    """Version 6 of the format. Functions come in the order of the source."""

    def __init__(self, data):
        assert data[:2] == b"M\x06" and not data[2] & 0x40, "an unknown version of the .mpy format"
        self._file = io.BytesIO(data[4:])
        names, constants = self._number(), self._number()
        for _ in range(names):
            head = self._number()
            if not head & 1:  # otherwise one of the interpreter's own names
                self._file.read((head >> 1) + 1)
        self.constants = tuple(self._constant() for _ in range(constants))
        self.code = {VIPER: [], ASSEMBLY: []}
        self._function()
        assert not self._file.read(), "the .mpy file was misread"

    def _number(self):
        value = 0
        while True:
            byte = self._file.read(1)[0]
            value = value << 7 | byte & 127
            if byte < 128:
                return value

    def _constant(self):
        match self._file.read(1)[0]:
            case 0:
                return FUNCTION_TABLE
            case 5 | 6:  # str and bytes
                self._file.read(self._number() + 1)
            case 7:
                return int(self._file.read(self._number()))
            case 8 | 9:  # float and complex
                self._file.read(self._number())
            case 10:  # tuple
                for _ in range(self._number()):
                    self._constant()
        return None

    def _function(self):
        head = self._number()
        kind, code = head & 3, self._file.read(head >> 3)
        if kind in _KINDS:
            self.code[_KINDS[kind]].append(code)
        for _ in range(_NUMBERS_AFTER_CODE[kind]):
            self._number()
        for _ in range(self._number() if head & 4 else 0):
            self._function()
