"""The report as a browser sees it. SCHUSS names the command; Chromium is found on PATH."""

import csv
import datetime
import functools
import html
import http.server
import json
import math
import os
import random
import re
import shutil
import subprocess
import threading

import pytest

SCHUSS = os.environ.get("SCHUSS", "schuss")
SCHUSS = os.path.abspath(shutil.which(SCHUSS) or SCHUSS)
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

MARKED_COLUMN = "<i id=mark>m²</i> [a&b]"
MARKED_TARGET = "</title></svg><b id=mark>"
MARKED_LABELS = ["<script>window.ran=1</script>", '"><img id=mark src=mark.png>']

# A window cannot be as narrow as a phone, but a frame can.
PROBE = """<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,"><output></output>
<script>
function measure(frame) {
  const view = frame.contentWindow, page = view.document, root = page.documentElement;
  const all = selector => [...page.querySelectorAll(selector)];
  const box = element => element.getBoundingClientRect();
  const sticksOut = (inner, outer) => box(inner).left < box(outer).left - 1 || box(inner).right > box(outer).right + 1;
  const labels = all("svg text");
  document.querySelector("output").textContent = JSON.stringify({
    text: page.body.textContent,
    overflow: root.scrollWidth - root.clientWidth,
    figures: all("figure").map(figure => ({
      title: figure.querySelector("h3").textContent,
      caption: figure.querySelector("figcaption")?.innerText ?? "",
      height: box(figure.children[1]).height,
    })),
    plotsWithoutFigure: all("svg").filter(svg => !svg.closest("figure")).length,
    labelSizes: labels.map(text => parseFloat(view.getComputedStyle(text).fontSize) * text.getScreenCTM().a),
    clippedLabels: labels.filter(text => sticksOut(text, text.ownerSVGElement)).map(text => text.textContent),
    addresses: all("[src], [href]").map(element => element.getAttribute("src") ?? element.getAttribute("href")),
    fetched: view.performance.getEntriesByType("resource").map(entry => entry.name),
    ids: all("[id]").map(element => element.id),
    scripts: all("script").length,
  });
}
</script><iframe src="model.html" style="border:0;width:360px;height:740px" onload="measure(this)"></iframe>"""


def amounts(rng):
    yield ["price", "area", "town", "age"]
    for _ in range(600):
        area, town, age = rng.uniform(30, 240), rng.randrange(4), rng.randrange(90)
        yield [round(9000 * area + 80_000 * town + rng.gauss(0, 900 * area)), round(area, 1), f"town {town}", age]


def skewed(rng):
    yield ["left", "calls", "bill"]
    for _ in range(1500):
        calls, bill = rng.gauss(0, 1), rng.gauss(0, 1)
        left = rng.random() < 1 / (1 + math.exp(3.5 - 2 * calls - bill))
        yield ["yes" if left else "no", round(calls, 3), round(bill, 3)]


def drifting(rng):
    yield ["sales", "day", "heat"]
    for day in range(700):
        heat = rng.gauss(15, 6)
        date = datetime.date(2021, 1, 1) + datetime.timedelta(day)
        yield [round(day * day / 2000 + heat + rng.gauss(0, 3), 2), date, round(heat, 1)]


def marked_up(rng):
    yield [MARKED_TARGET, MARKED_COLUMN, "kind"]
    for _ in range(400):
        size, kind = rng.gauss(0, 1), rng.randrange(2)
        yield [MARKED_LABELS[size + kind + rng.gauss(0, 1) > 0.5], round(size, 3), MARKED_LABELS[kind]]


def long_names(rng):
    yield ["target_" * 40] + [f"{'measurement_' * 30}{column}" for column in range(3)]
    for _ in range(600):
        label = rng.randrange(15)
        yield [f"{'class_' * 9}{label}"] + [round(label + rng.gauss(0, 3), 2) for _ in range(3)]


def wide(rng):
    yield ["y"] + [f"gene_{column}" for column in range(2000)]
    for _ in range(60):
        genes = [round(rng.gauss(0, 1), 2) for _ in range(2000)]
        yield [round(3 * genes[0] + rng.gauss(0, 1), 2), *genes]


def tiny(rng):
    yield ["y", "x"]
    for x in range(14):
        yield [round(x + rng.gauss(0, 4), 2), x / 2]


def open_in_chromium(folder):
    """What the probe measures of the folder's model.html, and every path that the browser asked for."""
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("SCHUSS_REQUIRE_DATA") else pytest.skip)("Chromium is not on PATH")
    (folder / "probe.html").write_text(PROBE, encoding="utf-8")
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = [
            CHROMIUM,
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
            *["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--hide-scrollbars"],
            *["--disable-background-networking", "--disable-component-update", "--no-proxy-server"],
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={folder / 'profile'}",
            "--dump-dom",
            f"http://127.0.0.1:{server.server_port}/probe.html",
        ]
        try:
            run = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
        finally:
            server.shutdown()
    output = re.search("<output>(.+?)</output>", run.stdout, re.DOTALL)
    assert output, run.stderr
    return json.loads(html.unescape(output[1])) | {"requests": requests}


@pytest.fixture(scope="module")
def report_of(tmp_path_factory):
    @functools.cache
    def report(table):
        folder = tmp_path_factory.mktemp(table.__name__)
        rows = list(table(random.Random(0)))
        with (folder / "table.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        command = [SCHUSS, "fit", "table.csv", "--target", rows[0][0], "--out", "model.schuss"]
        run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
        assert run.returncode == 0, run.stderr
        return open_in_chromium(folder) | {"source": (folder / "model.html").read_bytes()}

    return report


@pytest.fixture(params=[amounts, skewed, drifting, marked_up, long_names, wide, tiny])
def page(request, report_of):
    return report_of(request.param)


def test_opens_with_the_verdict(page):
    headings = ["95% interval", "Baseline", "Problems", "What to try next", "Learning curve", "How each column"]
    places = [page["text"].index(heading) for heading in headings]
    assert places == sorted(places)
    assert not re.search(r"\b(NaN|inf)\b", page["text"])


def test_asks_for_nothing_outside_itself(page):
    assert page["requests"] == ["/probe.html", "/model.html"]
    assert page["fetched"] == []
    assert page["scripts"] == 0
    assert set(page["addresses"]) <= {"data:,"} | {f"#{anchor}" for anchor in page["ids"]}
    assert not re.search(rb"url\(|@import", page["source"])


def test_fits_a_phone(page):
    assert page["overflow"] == 0
    assert page["clippedLabels"] == []
    assert min(page["labelSizes"]) >= 11


def test_each_plot_is_drawn_and_captioned_with_its_numbers(page):
    assert page["figures"]
    assert page["plotsWithoutFigure"] == 0
    for figure in page["figures"]:
        assert figure["height"] > 10, figure
        assert re.search(r"\d.*\.$", figure["caption"]), figure


def test_is_under_a_megabyte(page):
    assert len(page["source"]) < 1_000_000


@pytest.mark.parametrize(
    ("table", "titles"),
    [
        (amounts, {"Learning curve", "Validation curve", "Predicted against actual", "Residuals", "area"}),
        (skewed, {"Confusion matrix", "Calibration", "ROC curve", "Precision and recall", "Importance"}),
        (drifting, {"Loss by period", "The worst errors"}),
    ],
)
def test_has_the_plots_of_its_task(report_of, table, titles):
    assert titles <= {figure["title"] for figure in report_of(table)["figures"]}


def test_says_when_rows_are_too_few(report_of):
    assert "Learning curveThere were too few rows" in report_of(tiny)["text"]


def test_markup_stays_text(report_of):
    page = report_of(marked_up)
    assert "mark" not in page["ids"]
    for text in [MARKED_COLUMN, MARKED_TARGET, *MARKED_LABELS]:
        assert text in page["text"]


def test_the_probe_sees_a_bad_page(tmp_path):
    bad = '<img src="a.png"><p style="width:500px"><svg width="20"><text y="9" font-size="8">too long</text></svg>'
    (tmp_path / "model.html").write_text(f"<!doctype html>{bad}")
    page = open_in_chromium(tmp_path)
    assert "/a.png" in page["requests"]
    assert len(page["fetched"]) == page["plotsWithoutFigure"] == 1
    assert page["overflow"] > 100
    assert (page["clippedLabels"], page["labelSizes"]) == (["too long"], [8])
