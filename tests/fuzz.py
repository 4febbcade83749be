"""Feed the readers that we wrote with broken input. test_fuzz.py runs this with Numba's bounds checking on."""

import random
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from sweetbay import Speller, storage
from sweetbay.columns.spec import Spec
from sweetbay.files.label_lists import are_label_lists
from sweetbay.files.whole import read
from sweetbay.files.writers import write_delimited
from sweetbay.mail.tokens import tokens_in
from sweetbay.model import explaining, model_file, trust
from sweetbay.model.model import Model, Settings
from sweetbay.model.settling import Examples
from sweetbay.spelling import speller_file
from sweetbay.text import tokens
from sweetbay.text.recipe import Recipe, strip_accents_unicode
from sweetbay.text.rows import stack, tally
from sweetbay.text.spans import Texts
from sweetbay.text.vocabulary import Vocabulary

STORED = Path(__file__).with_name("stored")
ROW = {"note": "cheap pills, team lunch", "size": 2.5, "colour": "red", "day": "2024-01-01", "look": [0.5, 0.25, 1.0]}
rng, path = random.Random(0), Path(tempfile.mkdtemp(), "file")


def soup(*pieces):
    return b"".join(rng.choice([*pieces, rng.randbytes(rng.randrange(4))]) for _ in range(rng.randrange(40)))


def scanner():
    """Arrow does not promise valid UTF-8."""
    data = soup(b" ", b"\n\n", b"word", b"x" * 70, "ﷺ猫é".encode(), b"\xf4\x90", b"\xe2", b"\xff")
    cuts = sorted(rng.choices(range(len(data) + 1), k=3))
    texts = Texts(np.frombuffer(data, np.uint8), np.array([0, *cuts, len(data)]))
    recipe = Recipe(
        rng.choice(["word", "char", "char_wb"]),
        (rng.randint(1, 2), rng.choice([2, 5, 30])),
        True,
        strip_accents_unicode,
    )
    for scan in (recipe.scan, tokens.scan):
        with suppress(UnicodeError):
            (spans, indptr), vocabulary = scan(texts), Vocabulary(1, 1)
            rows = stack([tally(vocabulary.add(spans), indptr, len(vocabulary))], len(vocabulary), np.int64)
            assert rows.data.sum() == len(spans.bounds)
            assert len(vocabulary.take(vocabulary.in_order(np.arange(len(vocabulary))))) == len(vocabulary)


def spoil(name, kind):
    """Rewrite a stored file with one thing wrong, and a checksum that fits."""
    version = int(name.removesuffix(".safetensors").split("-")[1])
    with storage.loading(STORED / name, kind, version) as (facts, arrays):
        key = rng.choice(sorted(arrays))
        array, way = arrays[key].copy(), rng.randrange(8)
    if way < 3 and array.size:
        array = array.astype(np.int64) if array.dtype.kind == "u" and array.itemsize < 8 else array
        with suppress(OverflowError, ValueError):
            array.flat[rng.randrange(array.size)] = rng.choice([0, 1, 2, 3, 70, 255, -1, 2**31, 2**46])
    arrays[key] = [array, array, array, array[1:], array[::-1], array[None], array.astype(float), array][way]
    if way == 7:
        facts[rng.choice(sorted(facts))] = rng.choice([None, 3, "x", [], {}])
    storage.save(path, kind, version, facts, arrays)


def classifier_file():
    spoil(f"classifier-{rng.choice([1, 2, '2-several-labels'])}.safetensors", "classifier")
    try:
        model = model_file.load(path)
    except storage.ModelFileError:
        return
    with suppress(ValueError), np.errstate(all="ignore"):
        p = trust.verdicts(model, [ROW]).probabilities
        assert model.several_labels or abs(p.sum() - 1) < 1e-9
        explaining.explain(model, ROW)
        model.learn(Examples([ROW], [["new"] if model.several_labels else "new"]))
        trust.cutoffs(model, 0.9)


def speller():
    spoil(f"speller-{rng.randint(1, 2)}.safetensors", "speller")
    with suppress(storage.ModelFileError):
        Speller(speller_file.load(path)).suggest(rng.choice(["strase", "x" * 48, "schon", "q"]))
    Speller.english().correct_text(soup(b" ", b"teh", b"e" * 24, b"'s", "é".encode()).decode(errors="replace"))


def lines():
    path.write_bytes(
        soup(b"__label__a", b"__label__", b" ", b"\n", b"\r", b"text", b",", b'"', b"\t", b"1.5", b'{"a":')
    )
    with suppress(ValueError):
        read(path)


def label_lists():
    """Whatever is read as lists of labels must come back the same from a CSV file."""
    items = b'"a"', b'"A "', b'"b,c"', b"1", b"2.0", b"1e999", b"9" * 30, b"null", b"true", b'""', b'"\\ud83d"', b'"=x"'
    items += b'{"name":"a"}', b'{"name":null}', b"{}", b"[]", b"\"['a' '\\\\x']\"", b'"NA"', b'"a."'
    kinds = rng.sample(items, rng.randint(1, 4))
    lists = [b"[%s]" % b",".join(rng.choices(kinds, k=rng.randrange(4))) for _ in range(4)]
    cells = rng.choices(lists + kinds[: rng.randrange(2)], k=rng.choice([1, 5, 210]))
    records = b"".join(b'{"text":"x y","label":%s}\n' % cell for cell in cells)
    pieces = b"\nx y\t", b"\nx y\t[", b"a", b"b", b",", b";", b" ", b"]", b"'", b'"', b"\\", b"1", b"NULL"
    path.write_bytes(rng.choice([records, b"text\tlabel" + soup(*pieces)]))
    try:
        table = read(path, label="label", split_labels=rng.choice([None, ",", " ", "none"]))
    except ValueError as error:
        if not str(error).startswith(str(path)):  # Then it is not one of our messages.
            raise
        return
    if are_label_lists(table["label"].type):
        labels = table["label"].to_pylist()
        with path.open("wb") as file:
            write_delimited([pa.table({"text": ["x y"] * len(labels), "label": labels})], file, {}, label_separator=",")
        again = read(path, label="label", split_labels=",")["label"].to_pylist()
        assert list(map(len, again)) == list(map(len, labels)), (labels, again)


def vectors():
    """Lists of numbers in JSON are learned, or refused in our own words."""
    numbers = b"0.5", b"-1.25", b"3", b"1e38", b"1e999", b"1e-320", b"null", b"NaN", b'"1"', b"[0.5]", b"true"
    kinds = [b"0.5", b"0.25", *rng.sample(numbers, rng.randrange(3))]
    cells = [b"[%s]" % b",".join(rng.choices(kinds, k=rng.choice([2] * 9 + [0, 3]))) for _ in range(6)]
    path.write_bytes(b"".join(b'{"look":%s}\n' % rng.choice([cell] * 9 + [b"null", b'"x"']) for cell in cells))
    with suppress(ValueError):
        table, model = read(path), Model(Settings({"look": Spec("vector")}))
        model.fit([Examples(table, [0, 1] * 3)])
        assert np.allclose(model.probabilities(table).sum(1), 1)


def mail():
    kinds = (
        b"Content-Type: %s\n" % kind
        for kind in (b"multipart/a; boundary=b", b"message/rfc822", b"text/html; charset*=x")
    )
    tokens_in(
        soup(
            *kinds, b"\n", b"--b\n", b"S: =?utf-8?b?w6?=", b"Content-Transfer-Encoding: base64\n", b"<a &#x", b"\x1b$B"
        )
    )


warnings.simplefilter("ignore", UserWarning)  # The reader's notes.
for _ in range(int(sys.argv[1])):
    for feed in (scanner, classifier_file, speller, lines, label_lists, vectors, mail):
        feed()
path.unlink()
path.parent.rmdir()
print("done")
