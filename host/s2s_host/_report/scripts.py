"""The report's scripts, which are written into the page, and the data that they unpack."""

import base64
import hashlib
import json
import zlib
from dataclasses import dataclass
from importlib.resources import files

from markupsafe import Markup

from s2s_host._core import bundled

_OWN = ("packed.js", "zoom.js", "list.js")  # one module, so each may use those before it
_UPLOT = ("uplot-licence.txt", "uplot.js", "uplot.css")


@dataclass(frozen=True)
class Scripts:
    library: Markup  # empty if it is missing
    library_style: Markup
    own: Markup

    @property
    def allowed(self) -> Markup:
        """For the page's Content-Security-Policy, which then lets no other script run."""
        digests = (hashlib.sha256(script.encode()).digest() for script in (self.library, self.own) if script)
        return Markup(" ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests))


def missing_library() -> str | None:
    """Why there can be no zoom, if there cannot."""
    try:
        for name in _UPLOT:
            bundled.library(name)
    except FileNotFoundError as error:
        return str(error)
    return None


def inlined() -> Scripts:
    own = Markup("\n".join((files(__package__) / "templates" / name).read_text("utf-8") for name in _OWN))
    if missing_library():
        return Scripts(Markup(), Markup(), own)
    # A browser takes the digest of a script after it has made its line ends alike.
    licence, script, style = (bundled.library(name).decode().replace("\r", "") for name in _UPLOT)
    return Scripts(Markup(f"/*\n{licence}*/\n{script}"), Markup(style), own)


def packed(parts: dict[str, str]) -> str:
    """As `unpack` in packed.js takes it."""
    return base64.b64encode(zlib.compress(json.dumps(parts).encode(), 9)).decode()
