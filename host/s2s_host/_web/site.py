"""The site's files: the pages in host/web/site, their libraries, and what is made from this package."""

from collections.abc import Mapping
from pathlib import Path

from s2s_host._core import bundled
from s2s_host._web import camera_page, phone_page

Files = Mapping[str, bytes]  # by path within the site

# MicroPython is published with Emscripten's assertions on. This one checks a cache of function pointers
# at nearly every bytecode, and takes almost half of the time.
_MICROPYTHON = "lib/micropython.mjs"
_DEBUG_CHECK = b',assert(wasmTable.get(funcPtr)==func,"table mirror is out of date")'


def files() -> dict[str, bytes]:
    bundled.library("uplot.js")  # refuses a package that was built without its libraries
    folder = bundled.site_dir()
    stored = {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path.name != "package-lock.json"
    }
    stored[_MICROPYTHON] = stored[_MICROPYTHON].replace(_DEBUG_CHECK, b"")
    return stored | phone_page.files() | camera_page.files()


def scope_files() -> dict[str, bytes]:
    """The page of `listen --web`. It shows nothing without a take, so it is no part of the site."""
    shared = {name: (bundled.site_dir() / name).read_bytes() for name in ("site.css", "dom.js")}
    shared |= {f"lib/{name}": bundled.library(name) for name in ("uplot.js", "uplot.css")}
    return shared | {path.name: path.read_bytes() for path in bundled.site_dir().with_name("scope").iterdir()}


def write(site: Files, folder: Path) -> None:
    """Write the site into a folder that is new, empty, or holds an earlier copy of it."""
    index = folder / "index.html"
    is_ours = index.is_file() and b'<meta name="generator" content="s2s-host">' in index.read_bytes()
    if not is_ours and any((folder / name).exists() for name in site):
        raise ValueError(f"{folder} holds files of another site, which this would replace")
    for name in sorted(site, key=lambda name: name != index.name):  # first, so that a cut copy is known
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(site[name])
