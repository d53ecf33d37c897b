"""Turns users' bytes into text."""

# What editors, spreadsheets and PowerShell write. Latin-1 can decode any bytes, so one candidate always fits.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]


def encoding_of(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # A table of numbers is no prose, so no candidate is ruled out for looking unlike a language.
    matches = from_bytes(
        content,
        cp_isolation=_ENCODINGS,
        threshold=float("inf"),
        language_threshold=float("inf"),
        preemptive_behaviour=False,
    )
    # Bytes that are valid UTF-8 are so by chance only if they are UTF-16 or UTF-32, which are full of zeros.
    is_utf_8 = content[:4000].count(0) < 4 and any("utf_8" in one.could_be_from_charset for one in matches)
    return "utf_8" if is_utf_8 else matches[0].encoding


def decode(content: bytes) -> str:
    return content.decode(encoding_of(content)).removeprefix("\ufeff")
