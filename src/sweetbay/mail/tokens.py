"""A message -> its tokens: header words tagged by field, the body's words and word pairs, and its links and parts.

`passages_in` says what to read. This file then cuts the passages into tokens in plain Python, and `scanning.py` does
the same for many messages with the compiled scanner.
"""

import re
import struct
from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b
from itertools import pairwise, repeat
from operator import rshift, xor
from typing import NamedTuple

from sweetbay.mail import envelope, mime
from sweetbay.text.token_rule import normalise, split_normalised

MOST_RAW_BYTES = 4 * mime.MOST_BYTES  # The headers that are dropped may be large, so they go before the last cut.
MOST_WORDS = 1200  # Of a message's body are read.
_MOST_CHARACTERS = 8 * MOST_WORDS  # Of a part, once each run of white space is one character.
_MOST_LINKS = 30
_MOST_REMEMBERED = 500_000
_LONGEST = 40
_WHEN = {"date", "delivery-date", "x-original-date", "x-originalarrivaltime", "resent-date"}  # No sign of later mail.
_HIDDEN = re.compile(r"<(?:!--.*?(?:-->|\Z)|((?i:style|script))\b.*?(?:</(?i:\1)\s*>|\Z))", re.DOTALL)
_INLINE_TAG = re.compile(r"</?+((?ai:font|[abiu]|span|strong|em|small|big))(?:\s[^<>]*+)?>")
_TAG = re.compile(r"<[/!?]?([a-zA-Z]\w{0,20}+)[^<>]*+>")
_LINK = re.compile(r"://([^\s\"'<>]{1,200})")
IN_NAME = r"[^\0-,./:-@\[-^`{-\x7f]"  # A letter, a digit, "-", "_", or anything beyond ASCII.
_NAMES = re.compile(f"(?<!{IN_NAME}){IN_NAME}++(?:[.@]{IN_NAME}++)+")  # Of hosts and mailboxes.


class Passages(NamedTuple):
    """What is read of a message, normalised but not yet cut into tokens."""

    whole: list[str]  # Tagged tokens that need no cutting, such as "part:text/html".
    field_tags: list[str]  # Such as "from:". Each is a token, and goes before each token and name of its field.
    fields: list[str]
    tags: list[str]  # Such as "link:". Each goes before each token of its text.
    texts: list[str]
    bodies: list[str]  # The visible text of each part.


class TokenIds(NamedTuple):
    """A message's distinct tokens as they are stored: little-endian 64-bit ids, the tagged ones first."""

    packed: bytes
    tagged: int | None  # How many are tagged. Format 1 did not keep that.

    def unpacked(self) -> tuple[int, ...]:
        return struct.unpack(f"<{len(self.packed) // 8}q", self.packed)


class MessageTokens(NamedTuple):
    tagged: list[str]  # Of headers, links and parts. Each starts with where it stood, as "from:example" does.
    words: list[str]  # Of the body, in order.

    def ids(self) -> tuple[set[int], set[int]]:
        """Of the tagged tokens, and of the words and their pairs."""
        words = list(map(id_of, self.words))
        return set(map(id_of, self.tagged)), {*words, *_pair_ids(words)}

    def packed(self) -> TokenIds:
        tagged, body = map(sorted, self.ids())
        return TokenIds(struct.pack(f"<{len(tagged) + len(body)}q", *tagged, *body), len(tagged))

    def names(self) -> dict[int, str]:
        pairs = zip(_pair_ids(list(map(id_of, self.words))), map(" ".join, pairwise(self.words)), strict=True)
        return {id_of(token): token for token in self.tagged + self.words} | dict(pairs)


def tokens_in(raw: bytes) -> MessageTokens:
    return tokens_of(passages_in(envelope.canonical(raw[:MOST_RAW_BYTES])))


def tokens_of(passages: Passages) -> MessageTokens:
    tagged, words = passages.whole.copy(), list[str]()
    for tag, field in zip(passages.field_tags, passages.fields, strict=True):
        tagged += _in_field(tag, field)
    for tag, text in zip(passages.tags, passages.texts, strict=True):
        tagged += map(tag.__add__, split_normalised(text))
    for body in passages.bodies:
        if room := room_after(len(words)):
            words += split_normalised(body)[:room]
    return MessageTokens(tagged, words)


def room_after(words: int) -> int:
    """How many words the next part may add. Late parts still get a few, so that a long first part cannot hide them."""
    return max(MOST_WORDS - words, MOST_WORDS // 10) if words < 2 * MOST_WORDS else 0


def passages_in(canonical: bytes) -> Passages:
    header, parts = mime.parse(canonical)
    whole, field_tags, fields, tags, texts, bodies = passages = Passages([], [], [], [], [], [])
    for name, value in header:
        if name == "subject":
            words = split_normalised(normalise(value))
            whole += map("subject:".__add__, ["", *words, *map(" ".join, pairwise(words))])
            continue
        if name == "received":  # Its date follows the last semicolon.
            value = value.rpartition(";")[0] or value
        field_tags.append(f"{name[:_LONGEST]}:")
        fields.append("" if name in _WHEN else normalise(value))
    for part in parts:
        text = part.text
        links = [*dict.fromkeys(_LINK.findall(text))][:_MOST_LINKS]
        whole += [f"part:{part.kind[:_LONGEST]}", f"charset:{part.charset}"]
        whole += {f"link:{link.partition('/')[0].lower()}" for link in links}
        tags += ["file:", "link:"]
        texts += [normalise(part.name), normalise(" ".join(links))]
        if part.kind == "text/html" or "<html" in text[:500].lower():
            text, elements = _visible(text)
            whole += (f"tag:{element.lower()}" for element in elements)
        if len(text) > _MOST_CHARACTERS:
            text = " ".join(text.split(None, MOST_WORDS)[:MOST_WORDS])[:_MOST_CHARACTERS]
        bodies.append(normalise(text))
    return passages


class _Ids(dict[str, int]):
    """A token's id is 63 bits of its hash."""

    def __missing__(self, token: str) -> int:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        digest = blake2b(token.encode("utf-8", "surrogatepass"), digest_size=8).digest()
        self[token] = number = int.from_bytes(digest) >> 1
        return number


id_of = _Ids().__getitem__


@lru_cache(maxsize=4096)
def _in_field(tag: str, field: str) -> tuple[str, ...]:
    return tuple(map(tag.__add__, {"", *split_normalised(field), *_NAMES.findall(field)}))


def _visible(markup: str) -> tuple[str, set[str]]:
    """HTML's text, and the names of its elements. A comment or an inline tag inside a word does not break it."""
    text, elements = markup, set[str]()
    for pattern, gap in ((_HIDDEN, ""), (_INLINE_TAG, ""), (_TAG, " ")):
        pieces = pattern.split(text)  # Text and elements' names, in turn.
        text = gap.join(pieces[::2])
        elements.update(filter(None, pieces[1::2]))
    text = text.replace("&nbsp;", " ")  # By far the most common entity.
    if "&" in text:
        import html

        text = html.unescape(re.sub(r"&#\d{9,}", " ", text))
    return text, elements


def _pair_ids(ids: list[int]) -> Iterator[int]:
    """first >> 1 ^ second, for each two neighbours."""
    return map(xor, map(rshift, ids, repeat(1)), ids[1:])
