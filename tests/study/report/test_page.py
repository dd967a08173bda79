import functools
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from html import escape
from html.parser import HTMLParser
from urllib.parse import unquote

import matplotlib
import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier, DummyRegressor

from fastlearn import decompose, load_study, run_study
from fastlearn.ensemble import RandomForestRegressor
from fastlearn.linear_model import Ridge
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.compat.programs import FIXTURES
from tests.study.report.test_pictures import Step

X, y = load_iris(return_X_y=True)
TREE = DecisionTreeClassifier()
LABELS = ["<b>bold</b> & co", "$\\x$ 決定木", 'say "hi" </svg>']
MODEL = "<i>tree</i>"
NOTE = "The target is <u>price</u>, and " + "x" * 150


class Page(HTMLParser):
    """The elements of a page, and each section's text and table rows."""

    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.attributes = html, set(), []
        self.text, self.rows, self._section, self._in_row = {}, {}, None, False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        if tag == "section":
            self._section = dict(attributes)["id"]
        elif tag == "tr":
            self.rows.setdefault(self._section, []).append([])
        self._in_row = (self._in_row or tag == "tr") and tag != "section"

    def handle_endtag(self, tag):
        self._in_row &= tag != "tr"

    def handle_data(self, data):
        self.text[self._section] = f"{self.text.get(self._section, '')}{data} "
        if self._in_row:
            self.rows[self._section][-1].append(data)


def study_of(estimators=TREE, grid=None, data=(X, y), **options):
    options = {"n_replicates": 8, "random_state": 0} | options
    return run_study(estimators, *data, param_grid=grid, **options)


def page_of(study, folder):
    study.report(folder / "report.html")
    return Page((folder / "report.html").read_text(encoding="utf-8"))


def numbers(cells):
    return [float(each.replace("−", "-")) for cell in cells for each in cell.split(" to ")]


@pytest.fixture(scope="module")
def study():
    grid = {MODEL: {"max_depth": [1, 3], "max_features": [2, None]}}
    study = study_of({MODEL: TREE, "guess": DummyClassifier()}, grid, (X, np.array(LABELS)[y]))
    study.notes.append(NOTE)
    return study


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("report")


@pytest.fixture(scope="module")
def page(study, folder):
    return page_of(study, folder)


def test_the_tables_hold_the_studys_numbers(study, page):
    terms = ["loss", "bias", "variance", "net_variance"]
    headings, *rows = page.rows["bias-and-variance"]
    assert headings == [
        "configuration",
        "loss",
        "bias (includes noise)",
        "variance",
        "net variance",
    ]
    for result, (name, *cells) in zip(study, rows, strict=True):
        expected = [(getattr(result, term), *result.interval(term)) for term in terms]
        assert (name, numbers(cells)) == (result.name, pytest.approx(np.ravel(expected), abs=6e-5))
    best = min(study, key=lambda result: result.loss)
    assert len(page.rows["differences"]) == len(study)
    for name, *cells in page.rows["differences"][1:]:
        gap = study.compare(name, best.name, 1 - 0.05 / 4).loc[terms]
        assert numbers(cells) == pytest.approx(gap.to_numpy().ravel(), abs=6e-5)
    examples, rows = best.per_example(), page.rows["hardest-examples"][1:]
    shown = examples.loc[[int(row[0]) for row in rows]]
    assert shown["loss"].tolist() == examples.query("loss > 0")["loss"].nlargest(15).tolist()
    assert [row[1] for row in rows] == shown["y_true"].tolist()
    assert [numbers(row[-4:]) for row in rows] == X[shown.index].tolist()
    assert numbers(page.rows["the-best-model"][-1][1:]) == [
        pytest.approx(study["guess"].loss, abs=0.03)
    ]
    assert f"<strong>{escape(best.name)}</strong>" in page.html
    assert study.settings["fingerprint"] in page.text["what-was-run"]


def test_the_decision_comes_first(study, page):
    assert list(page.text)[1:4] == ["the-best-model", "what-to-do", "learning-curve"]
    best = min(study, key=lambda result: result.loss)
    assert best.advice()["evidence"][0] in page.text["what-to-do"]
    ahead = best.forecast().iloc[0]
    row = next(row for row in page.rows["learning-curve"] if "forecast" in row[0])
    expected = ahead[["loss", "loss_low", "loss_high"]].tolist()
    assert numbers(row[1:3]) == pytest.approx(expected, abs=6e-5)
    assert not re.search("flexible|larger of the two", page.html)
    assert not page.text.keys() & {"groups", "seed-or-data", "diversity", "scores-and-statistics"}


def test_the_page_answers_the_questions_that_were_asked(tmp_path):
    models = {"forest": RandomForestRegressor(3), "ridge": Ridge()}
    asked = {"n_seeds": 2, "statistics": ["coef_"], "scoring": ["r2"]}
    forest, ridge = study = study_of(models, data=(X[:, :3], X[:, 3]), **asked)
    study.report(tmp_path / "page.html", groups=np.array(LABELS)[y])
    page = Page((tmp_path / "page.html").read_text(encoding="utf-8"))

    def last(section):
        return numbers(page.rows[section][1][-2:-1])[0]

    assert last("seed-or-data") == pytest.approx(forest.data_variance, abs=6e-5)
    assert last("diversity") == pytest.approx(forest.diversity["diversity"], abs=6e-5)
    assert last("scores-and-statistics") == pytest.approx(
        forest.stability()["std"].iloc[0], rel=0.01
    )
    slope = numbers(page.rows["scores-and-statistics"][-1][2:3])
    assert slope == pytest.approx([ridge.stability()["mean"].iloc[-1]], rel=0.01)
    best = min(study, key=lambda result: result.loss)
    moves = best.instability()["mean_absolute_difference"].mean()
    assert f"moves by {moves:#.3g} on average" in page.text["instability"]
    assert [row[0] for row in page.rows["groups"][1:4]] == sorted(LABELS)
    assert "b" not in page.tags


def test_a_study_of_the_release_has_a_page(tmp_path):
    page = page_of(load_study(FIXTURES / "0.2.0/study.zip"), tmp_path)
    assert "of the baseline" in page.text["the-best-model"]
    assert "does not hold their features" in page.text["hardest-examples"]


def test_what_was_measured_has_a_page_and_no_advice(study, tmp_path):
    assert "what-to-do" not in page_of(study[0].measured, tmp_path).text
    assert "Next." not in study[0].measured._repr_html_()


def test_names_stay_text(page):
    assert not page.tags & {"b", "i", "u", "script"}
    assert [row[0] for row in page.rows["classes"][1:]] == sorted(LABELS)
    for label in LABELS:
        assert page.text["classes"].count(label) >= 2  # in the picture and in the table
    assert f"{MODEL}(max_depth=1, max_features=2)" in page.text["bias-and-variance"]
    assert NOTE in page.text["what-was-run"]


def test_the_page_refers_only_to_itself(page):
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    links += re.findall(r"url\((.*?)\)", page.html)
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    assert {link for link in links if not link.startswith("data:")} <= {f"#{each}" for each in ids}


def test_a_loaded_study_gives_the_same_page_whatever_the_style(study, page, tmp_path):
    study.save(tmp_path / "study")
    with matplotlib.rc_context({"text.color": "white", "text.usetex": True}):
        before = matplotlib.rcParams.copy()
        assert page_of(load_study(tmp_path / "study"), tmp_path).html == page.html
        assert matplotlib.rcParams == before


def test_a_report_needs_no_pyplot_and_a_notebook_view_no_matplotlib(study, tmp_path):
    study.save(tmp_path / "study")
    code = f"""if True:
        import sys, fastlearn
        study = fastlearn.load_study({str(tmp_path / "study")!r})
        study._repr_html_()
        assert "matplotlib" not in sys.modules
        study.report({str(tmp_path / "report.html")!r})
        assert "matplotlib.pyplot" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert (tmp_path / "report.html").exists()


def test_a_failed_write_keeps_the_old_page(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path, study = tmp_path / "report.html", study_of(DummyRegressor())
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        study.report(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_one_replicate_claims_nothing(tmp_path):
    page = page_of(
        study_of(grid={"max_depth": [1, 3]}, n_replicates=1, sampler="bootstrap"), tmp_path
    )
    assert "may be chance" in page.text["the-best-model"]
    assert not re.search(r"ahead|behind|% below|clearly more|95%", " ".join(page.text.values()))
    assert "differences" not in page.text
    assert not any(" to " in cell for row in page.rows["bias-and-variance"] for cell in row)


def test_with_a_source_the_noise_is_its_own_term(tmp_path):
    page = page_of(study_of(data=(), source=Step(), train_sizes=[20, 80], test_size=100), tmp_path)
    assert page.rows["bias-and-variance"][0][2:] == [
        "bias",
        "variance",
        "net variance",
        "noise",
        "Bayes error",
    ]
    assert not re.search(
        "includes (noise|it)|with the noise|Bootstrap", " ".join(page.text.values())
    )
    assert "Step()" in page.text["what-was-run"]


def test_a_regression_of_several_outputs_out_of_bag(tmp_path):
    data = X[:, :2], X[:, 2:]
    study = study_of(DecisionTreeRegressor(), data=data, sampler="out_of_bag", n_replicates=3)
    page = page_of(study, tmp_path)
    assert "classes" not in page.text
    assert f"left out: {study[0].n_untested}." in page.text["bear-in-mind"]
    headings, first, *_ = page.rows["hardest-examples"]
    assert headings[:4] == ["row", "truth 0", "truth 1", "main prediction 0"]
    assert numbers(first[1:3]) == X[int(first[0]), 2:].tolist()


def test_a_learner_without_loss(tmp_path):
    page = page_of(study_of(data=(y[:, None], y), loss="brier"), tmp_path)
    assert "has no loss on any row" in page.text["hardest-examples"]


def test_notebook_views(study):
    view = Page(study._repr_html_())
    assert [row[0] for row in view.rows[None][1:]] == [result.name for result in study]
    assert not view.tags & {"i", "b", "style", "script"}
    assert re.search("Best.*baseline.*Next.*Rows.*forecast.*configuration", view.text[None])
    one = Page(study[0]._repr_html_())
    name, *cells = one.rows[None][2]
    assert name == "bias (includes noise)"
    assert numbers(cells) == pytest.approx([study[0].bias, *study[0].interval("bias")], abs=6e-4)
    given = Page(decompose([[1.0, 2.0]], [1.0, 4.0], loss="squared_error")._repr_html_())
    assert given.rows[None][1] == ["loss", "2.00", "–"]


def test_a_long_study_is_cut_in_a_notebook():
    view = Page(study_of(grid={"min_samples_leaf": range(1, 41)}, n_replicates=2)._repr_html_())
    assert len(view.rows[None]) == 31
    assert "Study of 40 configurations" in view.text[None]


# The report has no script, so a second page opens it at each width and measures it.
PROBE = """<!DOCTYPE html><meta charset="utf-8"><link rel="icon" href="data:,">
<iframe src="report.html" width="360"></iframe><iframe src="report.html" width="1280"></iframe>
<pre></pre><script>
onload = () => document.querySelector("pre").textContent = encodeURIComponent(JSON.stringify(
  [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = name => [...page.querySelectorAll(name)];
    const spill = each => each.scrollWidth - each.clientWidth;
    return {
      spill: spill(page.documentElement),
      scrolling: all(".scroll").filter(spill).length,
      scales: all("svg").map(svg => svg.getScreenCTM().a),
      classes: all("#classes tbody bdi").map(cell => cell.innerText),
      drawn: all("#classes svg text").map(text => text.textContent),
      loaded: frame.contentWindow.performance.getEntriesByType("resource").length,
    };
  })));
</script>"""


@pytest.fixture
def served(page, folder):
    """Yield the address of the report's folder on loopback, and the paths that get asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *args):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")
def test_in_chromium_on_a_phone_and_a_desktop(served, folder, tmp_path):
    address, asked = served
    (folder / "probe.html").write_text(PROBE)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync no-proxy-server dump-dom"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = [CHROMIUM, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}"]
    dom = subprocess.run(
        [*command, f"{address}/probe.html"], capture_output=True, text=True, check=True, timeout=120
    ).stdout
    phone, desktop = json.loads(unquote(re.search("<pre>(.+)</pre>", dom)[1]))
    assert set(asked) == {"/probe.html", "/report.html"}
    for seen in (phone, desktop):
        assert (seen["spill"], seen["loaded"], seen["classes"]) == (0, 0, sorted(LABELS))
        assert all(any(label in text for text in seen["drawn"]) for label in LABELS)
        assert len(seen["scales"]) == 7
        assert min(seen["scales"]) > 0.8  # pixels to a point, so 10-point text has 8 pixels
    assert phone["scrolling"] > 1 >= desktop["scrolling"]  # the examples' features may be wide
