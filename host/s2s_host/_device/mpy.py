"""Compiles the firmware to the `.mpy` files that a board runs."""

import ast
import functools
import hashlib
import shutil
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

from s2s_host._device import constants
from s2s_host._sim.runtime import source_dir

_OPTIMISE = "-O3"  # leaves out line numbers, which would sit on the heap


class CompileError(Exception):
    """A source file does not compile."""


def compile_firmware(arch: str, cache: Path, source: Path | None = None, thumb: bool = False) -> Path:
    """Return a folder under `cache` that holds the `s2s` package, compiled with `-march=arch`.

    The folder is named after its inputs and appears by one rename. So a changed source is compiled
    again, and processes that run at once never see each other's half-written files.

    With `thumb`, an Arm chip gets the assembly kernels. MicroPython's unix port cannot load those.
    """
    source = source or source_dir()
    files = _package_files(source)
    if thumb and arch in THUMB_ARCHITECTURES:
        for path in (source / "thumb").rglob("*.py"):
            name = f"s2s/{path.relative_to(source / 'thumb').as_posix()}"
            files[name] = overlaid(files[name].decode(), path.read_text(encoding="utf-8")).encode()
    tools = version("mpy-cross"), Path(__file__).read_bytes(), Path(constants.__file__).read_bytes()
    digest = hashlib.sha256(repr((tools, sorted(files.items()))).encode()).hexdigest()
    target = cache / f"{arch}-{digest[:16]}"
    if target.is_dir():
        return target
    cache.mkdir(parents=True, exist_ok=True)
    texts = _inlined(files)
    scratch = Path(tempfile.mkdtemp(dir=cache, prefix="unfinished-"))
    try:
        for name, text in texts.items():
            _compile(scratch, name, text, arch)
        try:
            scratch.rename(target)
        except OSError:
            if not target.is_dir():  # otherwise another process finished first
                raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return target


@functools.cache
def compiled_digest(name: str) -> str:
    """The SHA-256 of a file that has no machine code, and so compiles the same for every board."""
    text = _inlined(_package_files(source_dir()))[name]
    with tempfile.TemporaryDirectory() as scratch:
        _compile(Path(scratch), name, text, "armv6m")
        return hashlib.sha256(Path(scratch, name).with_suffix(".mpy").read_bytes()).hexdigest()


def _package_files(source: Path) -> dict[str, bytes]:
    return {path.relative_to(source).as_posix(): path.read_bytes() for path in source.glob("s2s/**/*.py")}


def _inlined(files: dict[str, bytes]) -> dict[str, bytes]:
    try:
        texts = constants.inlined({_module(name): text.decode() for name, text in files.items()})
    except SyntaxError as error:
        name = next(name for name in files if _module(name) == error.filename)
        raise CompileError(f"{name}, line {error.lineno}:\nSyntaxError: {error.msg}") from None
    return {name: texts[_module(name)].encode() for name in files}


def _module(name: str) -> str:
    return name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _compile(folder: Path, name: str, text: bytes, arch: str) -> None:
    import mpy_cross

    # Compiling a copy of the bytes that were hashed keeps the name true if the source is being edited.
    copy = folder / name
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(text)
    # The heap holds the module's name already, so tracebacks give that in place of the file's.
    process = mpy_cross.run(
        f"-march={arch}",
        _OPTIMISE,
        "-s",
        _module(name),
        name,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    output = process.communicate()[0].decode(errors="replace")
    if process.returncode:
        raise CompileError(f"mpy-cross could not compile {name} for {arch}:\n{output.strip()}")
    copy.unlink()


# Puts the hand-written Thumb kernels of firmware/thumb/ in the place of their portable twins.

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
