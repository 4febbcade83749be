import copy
import pickle
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import sweetbay
from sweetbay import Classifier, MultiLabelClassifier, evaluate
from sweetbay.cli.main import run
from sweetbay.encoder import finding
from sweetbay.encoder.network import Network
from sweetbay.model.schema import ENCODED
from sweetbay.storage import ModelFileError

TEXTS = ["my cat", "the dog", "my hamster dog", "my car", "the bus", "the lorry car"]
LABELS = ["pet"] * 3 + ["vehicle"] * 3
UNSEEN = ["puppy", "tram"]
NAME, COMMIT = "someone/tiny", "a" * 40


def opened(name):
    return finding.opened(finding.named(name))


def counts_of(model):
    return {name: array.tolist() for name, array in model._model.counts.views["text" + ENCODED].state().items()}


def in_steps(vector):
    return np.rint(vector / np.linalg.norm(vector) * 512) / 512


@pytest.fixture
def hub(monkeypatch, tmp_path, make_encoder):
    """The names that have been downloaded, from a made-up Hub into a cache of the real layout."""
    folder, downloads = tmp_path / "hub" / "models--someone--tiny" / "snapshots" / COMMIT, []

    def download(name, **_):
        downloads.append(name)
        if name != NAME:
            raise OSError("404: no such model")
        return shutil.copytree(make_encoder(), folder, dirs_exist_ok=True)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(finding, "_download", finding._download.__wrapped__)
    return downloads


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({}, lambda tokens: tokens.mean(0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda tokens: tokens[0]),
        ({"pooling_mode_max_tokens": True}, lambda tokens: tokens.max(0)),
        ({"pooling_mode": "lasttoken"}, lambda tokens: tokens[-1]),
    ],
)
def test_pooling_and_length_come_from_the_folder(make_encoder, table, pooling, pool):
    folder = make_encoder(files={"1_Pooling/config.json": pooling, "sentence_bert_config.json": {"max_seq_length": 3}})
    expected = in_steps(pool(np.array([table["my"], table["cat"], table["bus"]])))
    assert opened(folder).encode(["my cat bus tram tram"])[0].tolist() == expected.tolist()


def test_a_blank_text_has_no_vector_and_an_odd_one_has(make_encoder):
    vectors = opened(make_encoder()).encode(["", " \n", "cat \ud800", "cat " * 100_000])
    assert np.isnan(vectors).all(1).tolist() == [True, True, False, False]


@pytest.mark.parametrize("quantised", [False, True])
def test_a_vector_does_not_depend_on_its_neighbours(make_encoder, quantised):
    network = opened(make_encoder(quantised=quantised)).network
    alone = np.concatenate([network.vectors([text], print) for text in TEXTS])
    assert np.array_equal(network.vectors(TEXTS, print), alone)
    assert network.takes_batches != quantised


def test_minilm_gives_the_same_bits_in_any_company_and_knows_synonyms(minilm, monkeypatch):
    network = opened(minilm).network
    texts = [f"{start} {text}" for start in ("I like", "where is", "nobody has ever seen") for text in TEXTS]
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    together = network.vectors(texts, print)
    assert network.takes_batches
    assert np.array_equal(together, np.concatenate([network.vectors([text], print) for text in texts]))
    model = Classifier(encoder=minilm).fit(TEXTS, LABELS)
    assert model.predict(["a kitten", "taxi ride", "rabbits", "trucks"]).tolist() == ["pet", "vehicle"] * 2


def test_it_places_words_that_were_never_learned(make_encoder):
    assert Classifier(encoder=make_encoder()).fit(TEXTS, LABELS).predict(UNSEEN).tolist() == ["pet", "vehicle"]
    tagger = MultiLabelClassifier(encoder=make_encoder()).fit(TEXTS, [[label] for label in LABELS])
    assert tagger.predict_proba(UNSEEN).argmax(1).tolist() == [0, 1]


@pytest.mark.parametrize("remembers", [False, True])
def test_each_text_is_encoded_once(make_encoder, monkeypatch, table, remembers):
    texts = [f"{first} {second}" for first in table for second in list(table)[1:9]]
    labels, model, encoded = (
        [0, 0, 0, 0, 1, 1, 1, 1] * len(table),
        Classifier({"text": "text"}, encoder=make_encoder()),
        [],
    )
    vectors = Network.vectors
    monkeypatch.setattr(Network, "vectors", lambda self, some, tell: encoded.extend(some) or vectors(self, some, tell))
    if remembers:
        evaluate(model, texts, labels, folds=3)
    else:
        monkeypatch.setattr("sweetbay.encoder.encoder._REMEMBERED_BYTES", 0)
        model.fit({"text": texts * 2, "a": np.arange(208) % 7 / 2, "b": np.arange(208) % 5 / 2}, labels * 2)
    assert sorted(encoded) == sorted(texts)


def test_the_encoder_tells_which_unknown_word_is_familiar(make_encoder):
    rare = ["".join(letters) for letters in np.random.default_rng(0).choice(list("jkqvwxz"), (60, 5))]
    texts = [f"{word} {other}" for word, other in zip(["cat", "dog", "car", "bus"] * 15, rare, strict=True)]
    model = Classifier(encoder=make_encoder()).fit(texts, ["pet", "pet", "vehicle", "vehicle"] * 15)
    near, far = model.familiarity(["cat puppy", "cat lorry"])
    assert near > far + 0.05


def test_updates_are_exact(make_encoder):
    first, second = (Classifier(encoder=make_encoder()).fit(TEXTS[part::2], LABELS[part::2]) for part in (0, 1))
    whole = Classifier(encoder=make_encoder()).fit(TEXTS, LABELS)
    assert counts_of(first.merge(second)) == counts_of(whole)
    assert counts_of(copy.deepcopy(first).partial_fit(TEXTS[1::2], LABELS[1::2])) == counts_of(whole)
    assert counts_of(pickle.loads(pickle.dumps(whole)).forget(TEXTS[1::2], LABELS[1::2])) == counts_of(first)
    with pytest.raises(ValueError, match="were not learned"):
        first.forget(["puppy"], ["pet"])


def test_dask_counts_the_same(make_encoder):
    dask, frames = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    from sweetbay import cluster

    data = frames.from_pandas(pd.DataFrame({"text": TEXTS, "label": LABELS}), npartitions=3)
    with dask.config.set(scheduler="synchronous"):
        model = cluster.fit(Classifier(encoder=make_encoder()), data, "label")
    assert counts_of(model) == counts_of(Classifier(encoder=make_encoder()).fit(TEXTS, LABELS))


def test_forgetting_goes_through_where_the_processor_rounds_otherwise(make_encoder):
    model = Classifier(encoder=make_encoder()).fit([*TEXTS, "fox"], [*LABELS, "wild"])
    finding._opened[model._model.settings.encoder.checksum] = opened(make_encoder("other", noise=0.01))
    expected = Classifier(encoder=make_encoder("other", noise=0.01)).fit(TEXTS[1:], LABELS[1:])
    model.forget([TEXTS[0], "fox"], [LABELS[0], "wild"])
    assert counts_of(model) != counts_of(expected)
    assert model.predict_proba(UNSEEN) == pytest.approx(expected.predict_proba(UNSEEN), abs=0.01)


def test_models_with_different_encoders_do_not_merge(make_encoder):
    model = Classifier(encoder=make_encoder()).fit(TEXTS, LABELS)
    for other in (None, make_encoder("other", noise=1)):
        with pytest.raises(ValueError, match="different encoders, 'tiny'"):
            model.merge(Classifier(encoder=other).fit(TEXTS, LABELS))


def test_the_encoder_is_one_line_of_an_explanation(make_encoder):
    why = Classifier(encoder=make_encoder()).fit(TEXTS, LABELS).explain("my puppy")
    (part,) = [part for part in why.contributions if not part.positions]
    assert (why.label, part.column, part.text) == ("pet", "text", "(its meaning, to the encoder)")
    assert sum(part.weight for part in why.contributions) + why.prior + why.offset == pytest.approx(why.log_odds)
    assert part.weight > 0.5


def test_only_a_name_that_the_user_gives_is_downloaded(hub, new_machine, tmp_path):
    Classifier(encoder=NAME).fit(TEXTS, LABELS).save(tmp_path / "model")
    new_machine()
    assert sweetbay.load(tmp_path / "model").predict(UNSEEN).tolist() == ["pet", "vehicle"]
    new_machine()
    hub.clear()
    shutil.rmtree(tmp_path / "hub")
    loaded = sweetbay.load(tmp_path / "model")
    assert loaded.encoder == NAME
    for use in (lambda: loaded.predict(UNSEEN), lambda: clone(loaded).fit(TEXTS, LABELS)):
        with pytest.raises(ValueError, match=f"not on this machine.*hf download {NAME} --revision {COMMIT}"):
            use()
    assert hub == []


def test_a_model_file_alone_never_leads_to_a_folder(make_encoder, new_machine, monkeypatch, tmp_path):
    folder = make_encoder()
    Classifier(encoder=folder).fit(TEXTS, LABELS).save(tmp_path / "model")
    assert bytes(tmp_path) not in (tmp_path / "model").read_bytes()
    new_machine()
    assert sweetbay.load(tmp_path / "model").predict(UNSEEN).tolist() == ["pet", "vehicle"]
    new_machine("another user's notes")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=r"'tiny', is not on this machine\. Set SWEETBAY_ENCODER"):
        sweetbay.load("model").predict(UNSEEN)
    monkeypatch.setenv("SWEETBAY_ENCODER", str(folder))
    assert sweetbay.load("model").predict(UNSEEN).tolist() == ["pet", "vehicle"]


@pytest.mark.parametrize("change", [{"noise": 1}, {"files": {"1_Pooling/config.json": {"pooling_mode": "cls"}}}])
def test_a_changed_encoder_is_refused(make_encoder, new_machine, change):
    model = Classifier(encoder=make_encoder()).fit(TEXTS, LABELS)
    make_encoder(**change)
    new_machine()
    with pytest.raises(ValueError, match="'tiny', differs from the one in"):
        model.predict(UNSEEN)


@pytest.mark.parametrize("field", [{"name": "a; b"}, {"checksum": "../a"}, {"network": "../a"}, {"revision": "main"}])
def test_a_record_that_makes_no_sense_is_damage(hub, tmp_path, field):
    model = Classifier(encoder=NAME).fit(TEXTS, LABELS)
    settings = model._model.settings
    model._model.settings = settings._replace(encoder=settings.encoder._replace(**field))
    model.save(tmp_path / "model")
    with pytest.raises(ModelFileError, match="encoder's name or checksum"):
        sweetbay.load(tmp_path / "model")


def test_what_is_no_encoder_gets_a_clear_error(hub, make_encoder, tmp_path):
    (make_encoder("broken") / "model.onnx").write_text("no network")
    for name, message in [
        ("", "neither a folder nor a name"),
        (tmp_path / "absent", "neither a folder nor a name"),
        ("someone/absent", "could not be downloaded .*404"),
        (tmp_path, "needs tokenizer.json and onnx/model.onnx"),
        (tmp_path / "broken", "cannot be run as an encoder"),
        (make_encoder(files={"1_Pooling/config.json": {"pooling_mode": "weightedmean"}}), "pools by weightedmean"),
    ]:
        with pytest.raises(ValueError, match=message):
            Classifier(encoder=name).fit(TEXTS, LABELS)
    with pytest.raises(ValueError, match="An encoder reads texts"):
        Classifier(encoder=make_encoder("sound")).fit([[0.5], [1.5]], [0, 1])


def test_without_the_extra_the_error_names_it(make_encoder, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[encoder\]"'):
        Classifier(encoder=make_encoder()).fit(TEXTS, LABELS)


def test_a_model_without_an_encoder_imports_none_of_its_libraries(python):
    code = "import sys, sweetbay; sweetbay.Classifier().fit(['a b', 'c d'], [0, 1]).predict(['a']); print(*sys.modules)"
    assert not {"onnxruntime", "tokenizers", "huggingface_hub", "sweetbay.encoder.finding"} & set(
        python("-c", code).split()
    )


def test_the_commands(make_encoder, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_encoder()
    pd.DataFrame({"text": TEXTS, "label": LABELS}).to_csv("old.csv", index=False)
    pd.DataFrame({"text": UNSEEN}).to_csv("new.csv", index=False)
    assert run(["train", "old.csv", "--encoder", "tiny", "-o", "model"]) == 0
    assert run(["evaluate", "old.csv", "--encoder", "tiny", "--folds", "3"]) == 0
    assert "Accuracy 100.0%" in capsys.readouterr().out
    assert run(["predict", "model", "new.csv"]) == 0
    assert [line.split(",")[1] for line in capsys.readouterr().out.splitlines()[1:]] == ["pet", "vehicle"]


def test_a_long_job_shows_a_bar_on_a_terminal(make_encoder, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    opened(make_encoder()).encode([f"cat {number}" for number in range(300)])
    assert "Encoding" in capsys.readouterr().err
