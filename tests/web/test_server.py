import re
import signal
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from s2s_host._core import bundled
from s2s_host._web import site
from support.cli import finish, read_until


def get(url, path="/", **headers):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
    connection.request("GET", path, headers=headers)
    answer = connection.getresponse()
    return answer.status, answer.getheader("Content-Type"), answer.read()


def test_the_command_serves_on_loopback_until_ctrl_c(cli):
    process = cli.start("web", "--port", 0)
    url = re.search(r"http://127\.0\.0\.1:\d+/", read_until(process.stdout, "\n")).group()
    assert get(url) == (200, "text/html; charset=utf-8", site.files()["index.html"])
    assert get(url, "/lib/micropython.wasm?v=1")[:2] == (200, "application/wasm")
    assert "Choose another port" in cli.run("web", "--port", urlsplit(url).port, status=2).stderr
    process.send_signal(signal.SIGINT)
    finish(process)


@pytest.mark.parametrize("path", ["/absent", "/../package.json", "/%2e%2e/package.json", "/lib/"])
def test_only_the_site_is_served(serve, path):
    assert get(serve(), path)[0] == 404


def test_other_origins_are_refused(serve):
    url = serve()
    assert get(url, Origin=url.rstrip("/"))[0] == 200
    assert get(url, Origin="http://other.example")[0] == 403
    assert get(url, Origin="null")[0] == 403
    assert get(url, Host=f"other.example:{urlsplit(url).port}")[0] == 403


def test_out_writes_the_site_again_but_never_over_another(cli, tmp_path):
    cli.run("web", "--out", "site")
    cli.run("web", "--out", "site")
    assert all((tmp_path / "site" / name).read_bytes() == body for name, body in site.files().items())
    (tmp_path / "site/index.html").write_text("mine")
    assert "another site" in cli.run("web", "--out", "site", status=2).stderr
    assert (tmp_path / "site/index.html").read_text() == "mine"


def test_a_package_built_without_its_libraries_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(bundled, "site_dir", lambda: tmp_path)
    with pytest.raises(FileNotFoundError, match="Install it again"):
        site.files()
