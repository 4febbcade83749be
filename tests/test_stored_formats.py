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
