"""A file of each format version, as it was first written. They must open for good, so never write them anew."""

import shutil
from pathlib import Path

import pytest

from sweetbay import SpamFilter, Speller, load

STORED = Path(__file__).with_name("stored")


def test_classifier_1():
    model = load(STORED / "classifier-1.safetensors")
    row = {"note": "cheap pills 0", "size": 0, "colour": "red", "day": "2024-01-01"}
    assert model.columns_ == {"note": "text", "size": "number", "colour": "category", "day": "date"}
    assert model.predict_proba([{"note": "cheap lunch"}])[0, 1] == pytest.approx(0.7641824, abs=1e-6)
    assert model.forget([row], ["spam"]).class_count_.tolist() == [10, 9]


ROW = {"note": "cheap lunch", "size": 2.5, "colour": "red", "day": "2024-01-01", "look": [0.5, 0.25, 1.0]}
FIRST_ROW = ROW | {"note": "cheap pills"}


def test_classifier_2():
    """It has weights, a grid, a vector column, unlabelled rows, cut-offs and a measure of familiarity."""
    model = load(STORED / "classifier-2.safetensors")
    assert model.combinations_ == [("colour", "size")]
    assert model.predict_proba([ROW])[0, 0] == pytest.approx(0.00045938, rel=1e-3)
    assert model.familiarity([ROW]) == pytest.approx([0.4783], abs=1e-3)
    assert model.cutoffs(0.8) == {"ham": 0.354344, "spam": 0.450166}
    assert model.forget([FIRST_ROW], ["spam"], [1]).class_count_.tolist() == [91.5, 107.5]


def test_classifier_2_of_several_labels():
    model = load(STORED / "classifier-2-several-labels.safetensors")
    assert model.classes_.tolist() == list(model.cutoffs(0.8)) == ["spam", "big"]
    assert model.predict_proba([ROW])[0] == pytest.approx([0.8623368, 0.00026326], rel=1e-3)
    assert model.predict([ROW]).tolist() == [[1, 0]]
    assert model.forget([FIRST_ROW], [["spam"]]).class_count_.tolist() == [87, 80]


def test_speller_1():
    assert Speller.load(STORED / "speller-1.safetensors").correct_text("Die strase ist schon") == "Die straße ist schön"


def test_speller_2():
    assert Speller.load(STORED / "speller-2.safetensors").correct_text("Die strase ist schon") == "Die straße ist schön"


@pytest.mark.parametrize(
    ("name", "version", "spam"), [("spam-1", 1, 12), ("spam-2", 2, 12), ("spam-2-with-caution", 2, 22)]
)
def test_spam_database(name, version, spam, tmp_path):
    with SpamFilter(shutil.copy(STORED / f"{name}.sqlite", tmp_path)) as spam_filter:
        assert spam_filter.open().read(lambda store: store.version) == version
        assert spam_filter.check(b"Subject: lunch\n\nShall we meet at noon?").label == "ham"
        assert spam_filter.forget(b"Subject: pills 0\n\nBuy cheap pills now!")
        assert spam_filter.stats()["spam"] == spam - 1


def test_spam_database_2_keeps_its_caution_and_its_pending_counts(tmp_path):
    with SpamFilter(shutil.copy(STORED / "spam-2-with-caution.sqlite", tmp_path)) as spam_filter:
        assert spam_filter.open().read(lambda store: list(store.pending()))
        verdict = spam_filter.check(b"X-New: a b c\n\nBuy cheap pills now!")
    assert {(reason.spam, reason.ham) for reason in verdict.reasons if reason.token == "cheap"} == {(22, 0)}
    assert verdict.caution < 0
