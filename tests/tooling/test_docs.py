"""The manual stays short, its links lead somewhere, and what it names exists."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt  # comes with rich

CHECKOUT = Path(__file__).resolve().parents[2]
README = CHECKOUT / "README.md"
PAGES = sorted((CHECKOUT / "docs").glob("*.md"))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    titles = [found[n + 1].content for n, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each relative link or image."""
    for token in tokens(page):
        for child in token.children or ():
            address = child.attrGet("href") or child.attrGet("src")
            if address and not (url := urlsplit(address)).scheme:
                yield (page.parent / unquote(url.path)).resolve() if url.path else page, unquote(url.fragment)


def broken(page):
    return [
        (file.name, anchor)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_links_resolve(page):
    assert broken(page) == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - {file for file, _ in links(README)} == set()


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The board's `key`\n\n    # comment\n\n"
        "[good](#the-boards-key) [outside](https://example.org/#x) "
        "[code](page.md#comment) ![lost](lost.png)\n"
    )
    assert broken(page) == [("page.md", "comment"), ("lost.png", "")]


def test_the_manual_stays_short():
    assert len(PAGES) <= 18


def test_pages_that_the_source_names_exist():
    folders = ("benchmarks", "examples", "firmware", "host", "tests", "tools")
    sources = [path for folder in folders for path in (CHECKOUT / folder).rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"docs/[\w-]+\.md", path.read_text("utf-8"))}
    assert named and {name for name in named if not (CHECKOUT / name).exists()} == set()


def in_the_manual(pattern):
    found = {match for page in (README, *PAGES) for match in re.findall(pattern, page.read_text("utf-8"))}
    assert found
    return found


def test_paths_and_make_targets_that_the_manual_names_exist():
    paths = in_the_manual(r"[` ]((?:benchmarks|examples|firmware|host|tests|tools)/[a-z0-9_/.]*)[` ]")
    assert {path for path in paths if not (CHECKOUT / path).exists()} == set()
    targets = re.findall(r"^([\w-]+):", (CHECKOUT / "Makefile").read_text("utf-8"), re.MULTILINE)
    assert in_the_manual(r"(?:`|    )make ([\w-]+)") - set(targets) == set()


def follow(text, cli):
    """Runs each command and script in order. Every line shown must be printed, up to any `...`."""
    key, script = None, ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            script += block
            subprocess.run([sys.executable, "-c", script], cwd=cli.folder, check=True)
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            program, *words = [key if word == "KEY" else word for word in shlex.split(command)]
            if program == "s2s-host":
                done = cli.run(*words, status=1 if re.search("(?i)failed|quarantined", shown) else 0)
            else:
                program = sys.executable if program == "python" else program
                done = subprocess.run([program, *words], cwd=cli.folder, capture_output=True, text=True)
                assert done.returncode == 0, done.stderr
            printed = done.stdout + done.stderr
            if words[0] == "demo":
                key = re.search(r"--key (\w{64})", printed)[1]
            for line in shown.splitlines():
                assert re.sub(r"(--key )?\w*\.\.\.$", "", line) in printed, f"{command}:\n{printed}"
    assert key


def tutorial():
    """Its first steps, and its study."""
    first, study = (CHECKOUT / "docs" / "tutorial.md").read_text("utf-8").split("\n## Run a study\n")
    return first, study


def test_the_tutorial_and_the_python_page_do_what_they_show(cli, monkeypatch):
    monkeypatch.setenv("S2S_HOME", str(cli.home))
    follow(tutorial()[0] + (CHECKOUT / "docs" / "python.md").read_text("utf-8"), cli)


@pytest.mark.slow
def test_the_tutorials_study_does_what_it_shows(cli, monkeypatch):
    monkeypatch.setenv("S2S_HOME", str(cli.home))
    for name in ("gestures.toml", "study.py"):
        shutil.copy(CHECKOUT / "examples" / name, cli.folder)
    follow(tutorial()[1], cli)


@pytest.mark.slow
def test_the_tutorials_wearable_lacks_only_a_board(cli):
    """`flash` checks the options, the pins and the link's budget before it opens the port."""
    words = shlex.split(re.search(r"^    s2s-host flash \S+ (.*)", tutorial()[1], re.MULTILINE)[1])
    done = cli.run("flash", "./absent", *words, "--wifi-password-file", "-", input="a password\n", status=2)
    assert "no port ./absent" in done.stderr
