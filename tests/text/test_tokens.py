import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweetbay.text import token_rule, tokens
from sweetbay.text.spans import Texts

TRICKY = [
    "e",
    "\u0301",
    "\u0323",
    "ΟΣ",
    "Ϲ",
    "𝐅",
    "\u200b",
    "\ufe0f",
    "ｶ",
    "ﾞ",
    "ᄒ",
    "ᅡ",
    "ᆫ",
    "ㅏ",
    "ำ",
    "İ",
    " ",
    "<",
    "\u0338",
]
TEXT = st.lists(st.sampled_from(TRICKY) | st.characters(), max_size=12).map("".join)


def scanned(texts):
    words = tokens.scan(Texts.of(texts))
    flat = words.spans.tolist()
    return [flat[start:stop] for start, stop in zip(words.indptr, words.indptr[1:], strict=False)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't PANIC!!", ["don", "'", "t", "panic", "!", "!"]),
        ("𝐅𝐑𝐄𝐄 fr\u200bee ｆｒｅｅ", ["free"] * 3),
        ("काला पानी", ["काला", "पानी"]),
        ("免费vip の ไป", ["免", "费", "vip", "の", "ไ", "ป"]),
        ("cafe\u0301 ❤\ufe0f😀 x_1", ["café", "❤", "😀", "x_1"]),
    ],
)
def test_the_rule(text, expected):
    assert token_rule.tokens(text) == scanned([text])[0] == expected


@given(st.lists(TEXT, max_size=3))
def test_the_scanner_equals_the_pattern(texts):
    assert scanned(texts) == [token_rule.tokens(text) for text in texts]
    assert [len(token_rule.token_positions(text)) for text in texts] == list(map(len, scanned(texts)))


def test_the_scanner_equals_the_pattern_on_every_assigned_character():
    characters = [c for c in map(chr, range(sys.maxunicode)) if unicodedata.category(c) not in ("Cn", "Co")]
    alone = [c for c in characters if not token_rule.joins_previous(c) and "Σ" not in unicodedata.normalize("NFKC", c)]
    for text in ("a".join(alone), " ".join(characters)):
        assert scanned([text]) == [token_rule.tokens(text)]


def test_whatever_composes_is_known_to_join_the_character_before():
    pairs = (
        unicodedata.decomposition(c).split() for c in map(chr, range(0x20000)) if unicodedata.is_normalized("NFC", c)
    )
    seconds = {chr(int(pair[1], 16)) for pair in pairs if len(pair) == 2 and not pair[0].startswith("<")}
    assert len(seconds) > 50
    assert all(map(token_rule.joins_previous, seconds))


def test_a_stop_word_of_several_tokens_goes_as_a_whole():
    words = tokens.scan(Texts.of(["I don't know t", "我们 我", "don'", "t"]))
    kept = tokens.StopList(["DON'T", "我们", "i"]).remove(words)
    assert kept.spans.tolist() == ["know", "t", "我", "don", "'", "t"]


def test_a_pile_of_marks_stays_one_token_with_all_its_marks():
    (token,) = token_rule.tokens("x" + "\u0301\u0323" * 50_000)
    assert (token.count("\u0301"), token.count("\u0323"), len(token)) == (50_000, 50_000, 100_001)


def test_positions_in_a_long_text_with_few_accents():
    text = "plain words, " * 40 + "ﬁne café " + "more! " * 70
    found = [token_rule.normalise(text[start:end]) for start, end in token_rule.token_positions(text)]
    assert found == ["plain", "words", ","] * 40 + ["fine", "café"] + ["more", "!"] * 70
