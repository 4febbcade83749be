"""A message -> its tokens: header words tagged by field, the body's words and word pairs, and its links and parts."""

import re
from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b
from itertools import pairwise, repeat
from operator import rshift, xor
from typing import NamedTuple

from sweetbay.mail import envelope, mime
from sweetbay.text.token_rule import tokens

MOST_WORDS = 1200  # Of a message's body are read.
_MOST_REMEMBERED = 500_000
_LONGEST = 40
_WHEN = {"date", "delivery-date", "x-original-date", "x-originalarrivaltime", "resent-date"}  # No sign of later mail.
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|<(style|script)\b.*?(?:</\1\s*>|\Z)", re.DOTALL | re.IGNORECASE)
_INLINE_TAG = re.compile(r"</?(?:a|b|i|u|em|strong|span|font|small|big)(?:\s[^<>]*)?>", re.IGNORECASE)
_TAG = re.compile(r"<[/!?]?([a-zA-Z]\w{0,20})[^<>]*>")
_LINK = re.compile(r"://([^\s\"'<>]{1,200})")
_NAMES = re.compile(r"(?<![\w-])[\w-]++(?:[.@][\w-]++)+")


class _Ids(dict[str, int]):
    """A token's id is 63 bits of its hash."""

    def __missing__(self, token: str) -> int:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        digest = blake2b(token.encode("utf-8", "surrogatepass"), digest_size=8).digest()
        self[token] = number = int.from_bytes(digest) >> 1
        return number


_id = _Ids().__getitem__


class Evidence(NamedTuple):
    tagged: list[str]
    words: list[str]

    def ids(self) -> set[int]:
        ids = list(map(_id, self.words))
        return {*map(_id, self.tagged), *ids, *_pair_ids(ids)}

    def names(self) -> dict[int, str]:
        pairs = zip(_pair_ids(list(map(_id, self.words))), map(" ".join, pairwise(self.words)), strict=True)
        return {_id(token): token for token in self.tagged + self.words} | dict(pairs)


def evidence_in(raw: bytes) -> Evidence:
    # The headers that are dropped may be of any size, so they go before the message is cut.
    fields, parts = mime.parse(envelope.canonical(raw[: 4 * mime.MOST_BYTES]))
    tagged, words = list[str](), list[str]()
    for name, value in fields:
        if name == "received":  # Its date follows the last semicolon.
            value = value.rpartition(";")[0] or value
        tagged += _in_field(name, "" if name in _WHEN else value)
    for part in parts:
        tagged += [
            f"part:{part.kind[:_LONGEST]}",
            f"charset:{part.charset}",
            *(f"file:{word}" for word in tokens(part.name)),
        ]
        text = part.text
        for link in [*dict.fromkeys(_LINK.findall(text))][:30]:
            tagged += map("link:".__add__, [link.partition("/")[0].lower(), *tokens(link)])
        if part.kind == "text/html" or "<html" in text[:500].lower():
            tagged += (f"tag:{tag.lower()}" for tag in set(_TAG.findall(text)))
            text = _visible(text)
        room = max(MOST_WORDS - len(words), MOST_WORDS // 10 if len(words) < 2 * MOST_WORDS else 0)
        words += tokens(" ".join(text.split(None, room)[:room])[: 8 * room])[:room]
    return Evidence(tagged, words)


@lru_cache(maxsize=4096)
def _in_field(name: str, value: str) -> tuple[str, ...]:
    found = tokens(value)
    found += map(" ".join, pairwise(found.copy())) if name == "subject" else _NAMES.findall(value.lower())
    return tuple(map(f"{name[:_LONGEST]}:".__add__, dict.fromkeys(["", *found])))


def _visible(markup: str) -> str:
    """A comment or an inline tag inside a word does not break it."""
    text = _TAG.sub(" ", _INLINE_TAG.sub("", _HIDDEN.sub("", markup)))
    if "&" not in text:
        return text
    import html

    return html.unescape(re.sub(r"&#\d{9,}", " ", text))


def _pair_ids(ids: list[int]) -> Iterator[int]:
    return map(xor, map(rshift, ids, repeat(1)), ids[1:])
