"""The reports, as a browser draws them."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from sklearn import metrics
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from sweetbay import evaluate
from sweetbay.model.explanation import Contribution, Explanation

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")

HOSTILE = '"></iframe><script>document.title="run"</script>'
X, Y = make_multilabel_classification(400, n_classes=20, n_labels=4, length=200, n_features=60, random_state=0)
TAGGER = OneVsRestClassifier(LogisticRegression(C=0.01, max_iter=300)).fit(X[:200], Y[:200])


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()


@pytest.fixture(scope="module")
def tagged():
    """With a hostile name for label 0, and a hostile text in each mistake."""
    result = evaluate(TAGGER, X[200:], Y[200:])
    why = Explanation(0, 0.5, None, 0, 0, 0, (Contribution("text", "for", 2.0, ((0, 3),)),), {"text": f"for {HOSTILE}"})
    return replace(
        result,
        per_class={label or HOSTILE: scores for label, scores in result.per_class.items()},
        mistakes=tuple(replace(mistake, explanation=why, predicted=(HOSTILE,)) for mistake in result.mistakes),
    )


def opened(tab, html, width=1280):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto("about:blank")  # The last page's security policy would stay.
    tab.set_content(html)
    return tab


def as_shares(points):
    """Points of a plot, measured against its axes: the grid lines run from 0 to 100%."""
    return (np.array(points) - [56, 250]) / [300, -240]


def points_of(line):
    return as_shares(line.evaluate("line => Array.from(line.points, point => [point.x, point.y])"))


@pytest.mark.parametrize("width", [1280, 390])
def test_the_report_of_several_labels(tab, tagged, width):
    page, said = opened(tab, tagged.to_html(), width), TAGGER.predict(X[200:])
    figures = dict(zip(page.locator("dt").all_inner_texts(), page.locator("dd").all_inner_texts(), strict=True))
    for name in "Micro", "Macro":
        assert figures[f"{name} F1"].startswith(f"{metrics.f1_score(Y[200:], said, average=name.lower()):.1%}")
    assert figures["Precision at 1"] == f"{tagged.precision_at_1:.1%}"
    commonest, rows = Y[200:].sum(0).argmax(), page.locator("#classes tr")
    auc = metrics.roc_auc_score(Y[200:, commonest], TAGGER.predict_proba(X[200:])[:, commonest])
    cells = rows.nth(1).locator("td").all_inner_texts()
    assert (rows.count(), cells[1], cells[5]) == (21, str(Y[200:, commonest].sum()), f"{auc:.3f}")
    assert (page.title(), page.locator("script").count()) == ("Evaluation", 0)
    assert HOSTILE in page.locator("#classes").inner_text()
    assert page.locator("#ranking polyline").count() == 4
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#classes .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_the_ring_is_the_models_own_choice_and_lies_on_the_curve(tab, tagged):
    page, said = opened(tab, tagged.to_html()), TAGGER.predict(X[200:])
    ring = as_shares(page.locator(".choice").evaluate("ring => [ring.cx.baseVal.value, ring.cy.baseVal.value]"))
    expected = [score(Y[200:], said, average="micro") for score in (metrics.recall_score, metrics.precision_score)]
    assert ring == pytest.approx(expected, abs=0.001)
    assert np.abs(points_of(page.locator("#cutoffs polyline")) - ring).max(1).min() < 0.001


def test_evidence_for_a_label_is_orange_if_it_is_wrongly_given_and_green_if_it_is_missed(tab, tagged):
    page = opened(tab, tagged.to_html())
    for kind, colour in ("wrongly given", "214, 92, 28"), ("missed", "24, 128, 98"):
        mistakes = page.locator(".mistake", has_text=kind)
        assert (mistakes.count(), HOSTILE in mistakes.first.inner_text()) == (10, True)
        assert colour in mistakes.first.locator("mark").evaluate("mark => getComputedStyle(mark).backgroundColor")


def test_the_area_under_a_rare_classs_curve_is_its_average_precision(tab):
    rows, classes = make_classification(2000, weights=[0.95], class_sep=0.6, random_state=0)
    model = LogisticRegression().fit(rows, classes)
    page = opened(tab, evaluate(model, rows, classes).to_html())
    recall, precision = points_of(page.locator("#ranking polyline")).T
    expected = metrics.average_precision_score(classes, model.predict_proba(rows)[:, 1])
    assert np.trapezoid(precision, recall) == pytest.approx(expected, abs=0.01)
    chance = as_shares([0, float(page.locator("#ranking .ideal").get_attribute("y1"))])[1]
    assert chance == pytest.approx(classes.mean(), abs=0.001)
    assert f"1: average precision {expected:.2f}" in page.locator("#ranking").inner_text()


@pytest.mark.parametrize("several_labels", [False, True])
def test_a_notebook_shows_the_report_and_keeps_its_own_styles(tab, tagged, several_labels):
    result = tagged if several_labels else evaluate(TAGGER.estimators_[0], X, Y[:, 0])
    styles = (
        "['body', 'h1', 'td'].map(tag => getComputedStyle(document.querySelector(tag))).map(s => s.font + s.margin)"
    )
    notebook = "<!doctype html><title>Notebook</title><h1>Mine</h1><table><tr><td>1</td></tr></table>"
    before = opened(tab, notebook).evaluate(styles)
    page = opened(tab, notebook + result._repr_html_())
    assert page.evaluate(styles) == before
    assert (page.title(), page.locator("script, style, dd").count()) == ("Notebook", 0)
    headline = result.micro_f1 if several_labels else result.accuracy
    assert page.frame_locator("iframe").locator("dd").first.inner_text().startswith(f"{headline:.1%}")
