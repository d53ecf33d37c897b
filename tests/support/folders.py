"""Folders of data that belong to others, so the project holds none of them. A variable names each."""

import os
from pathlib import Path

import pytest


def folder_named_by(variable: str, contents: str) -> Path:
    """Skips the calling test when the variable is unset, and fails it when it names no folder."""
    folder = os.environ.get(variable)
    if not folder:
        pytest.skip(f"needs {contents}: set {variable} to their folder")
    if not Path(folder).is_dir():
        pytest.fail(f"{variable} is {folder}, which is not a folder", pytrace=False)
    return Path(folder)


def cases_dir() -> Path:
    return folder_named_by("S2S_CASES", "the files that reproduce known faults")


def datasets_dir() -> Path:
    return folder_named_by("S2S_DATASETS", "public datasets")
