import pytest

from s2s_host._web import site
from support.pages import visiting

PAGE = b"""<!doctype html><link rel="icon" href="data:,"><link rel="stylesheet" href="site.css">
<link rel="stylesheet" href="lib/uplot.css"><script src="lib/uplot.js"></script><div id="plot"></div>"""
SOURCES = {
    "one.py": b"from pack.two import N\ndef add(a, b): return {'sum': a + b + N}",
    "many.json": b'{"pack/__init__.py": "", "pack/two.py": "N = 100"}',
}


@pytest.fixture
def page(browser, serve):
    with visiting(browser, serve({**site.files(), **SOURCES, "index.html": PAGE}), expected=["404"]) as page:
        yield page


def test_python_runs_the_sites_sources_and_names_what_fails(page):
    start = "(await import('./python.js')).startPython"
    page.evaluate(f"async () => {{ window.call = await {start}('one.py', 'many.json') }}")
    assert page.evaluate("call('one', 'add', 1, 2)") == {"sum": 103}
    with pytest.raises(Exception, match="TypeError"):
        page.evaluate("call('one', 'add', 1, 'two')")
    with pytest.raises(Exception, match=r"absent\.py could not be loaded"):
        page.evaluate(f"async () => {start}('absent.py')")


def test_traces_are_drawn_and_follow_the_width(page):
    page.set_viewport_size({"width": 800, "height": 600})
    page.evaluate("""async () => {
      const traces = new (await import("./traces.js")).Traces(plot, { names: ["x"], seconds: 2 });
      for (let i = 0; i < 500; i++) traces.add(i / 100, [Math.sin(i / 9)]);
    }""")
    page.set_viewport_size({"width": 320, "height": 600})
    page.wait_for_function("""() => {
      const canvas = plot.querySelector("canvas");
      const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
      return canvas.width < 320 && pixels.some((red, i) => i % 4 == 0 && red > 150 && pixels[i + 2] < 50);
    }""")
