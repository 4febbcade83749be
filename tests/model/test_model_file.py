import datetime
import pickle

import numpy as np
import pytest
import safetensors.numpy

from sweetbay import Classifier, load, storage

X = {"note": ["cheap pills now", "team lunch today"], "size": [1.5, 2], "colour": ["red", "blue"]}


@pytest.fixture
def path(tmp_path):
    Classifier().fit(X, ["spam", "ham"]).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    "labels", [[True, False], [-3, 2**40], [1.0, 2.0], [datetime.date(2020, 1, d) for d in (1, 2)]]
)
def test_labels_and_settings_survive(labels, tmp_path):
    model = Classifier({"size": "category"}, dict(zip(labels, [0.4, 0.6], strict=True)), ["Now"]).fit(X, labels)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert [(type(label), label) for label in loaded.predict(X).tolist()] == [(type(label), label) for label in labels]
    assert loaded.get_params() == model.get_params() | {"stop_words": ["now"]}


def test_any_changed_or_missing_byte_is_noticed(path):
    whole, expected = path.read_bytes(), load(path).predict_proba(X)
    for position in range(0, len(whole), 7):
        path.write_bytes(whole[:position])
        with pytest.raises(ValueError, match=r"damaged|not a Sweetbay"):
            load(path)
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        try:
            assert np.array_equal(load(path).predict_proba(X), expected)  # The padding of the header may change.
        except storage.ModelFileError:
            continue


@pytest.mark.parametrize("content", [pickle.dumps([1]), b"text,label\n", safetensors.numpy.save({"a": np.ones(1)})])
def test_a_foreign_file(content, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not a Sweetbay classifier file"):
        load(path)


def test_a_newer_file(path):
    storage.save(path, "classifier", 99, {}, {})
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        load(path)


def test_an_interrupted_save_leaves_the_old_file_whole(path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        Classifier().fit(["other"], ["x"]).save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_saving_again_keeps_a_private_file_private(path):
    path.chmod(0o600)
    load(path).save(path)
    assert path.stat().st_mode & 0o777 == 0o600
