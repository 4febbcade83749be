"""The bytes of a body or a header field -> text."""

import binascii
import re
from contextlib import suppress
from functools import lru_cache

from sweetbay.text.decoding import encoding_of

_ENCODED_WORD = re.compile(rb"=\?([\w.:-]+)(?:\*\w+)?\?([bq])\?([^?\s]*)\?=(?:\s+(?==\?))?", re.IGNORECASE)
# Mail programs name these charsets and write the wider ones.
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "ks_c_5601-1987": "cp949", "big5": "big5hkscs"}
_LATIN_1 = re.compile(r"iso.?8859.1$|latin.?1$")
_WESTERN = re.compile(r"iso.?8859.15?$|latin.?1$|(windows|cp).?1252$")
_HIGH = bytes(range(128, 256))
# These are the same in the code pages of Windows, so text that has no other bytes needs no guess.
_ASCII_AND_PUNCTUATION = bytes(range(1, 128)) + "…‘’“”•–—™\xa0©«®°·»".encode("cp1252")
_guess = lru_cache(maxsize=256)(encoding_of)  # Spam comes in many copies.


def body_text(data: bytes, charset: str) -> str:
    """In the declared charset, unless the bytes belie it.

    >>> body_text(b"\\x93caf\\xe9\\x94", "iso-8859-1")
    '“café”'
    """
    if data.isascii() and not charset.startswith(("utf-7", "utf-16", "hz")):
        return data.decode("iso2022_jp_ext" if b"\x1b$" in data else "ascii", "replace")
    if _is_believable(data, charset):
        codec = "cp1252" if _LATIN_1.match(charset) else _WIDER.get(charset, charset)
        with suppress(LookupError, ValueError):
            text = data.decode(codec, "replace")
            if text.count("\ufffd") <= (len(data) - len(data.translate(None, _HIGH))) // 50:
                return text
    if not data.translate(None, _ASCII_AND_PUNCTUATION) and not data.isascii():
        return data.decode("cp1252")
    return data.decode(_guess(data[: 1 << 15]) or "utf-8", "replace")


def is_plain(header: str) -> bool:
    """Whether some fields need no decoding."""
    return header.isascii() and "=?" not in header and "\x1b" not in header


def field_text(value: str, charset: str) -> str:
    """A field with its encoded words decoded. Its raw bytes, held as surrogates, are read in the body's charset."""
    if is_plain(value):
        return value
    pieces = _ENCODED_WORD.split(value.encode("utf-8", "surrogateescape"))
    runs = [(charset, pieces[0])]  # The charset and bytes of each plain stretch and encoded word, in turn.
    for own, manner, payload, between in zip(*(pieces[i::4] for i in (1, 2, 3, 4)), strict=True):
        with suppress(binascii.Error):
            payload = binascii.a2b_base64(payload + b"==") if manner in b"bB" else binascii.a2b_qp(payload, header=True)
        own_charset = own.decode().lower()
        follows_a_word = len(runs) > 1 and not runs[-1][1]
        if follows_a_word and runs[-2][0] == own_charset:  # They are joined, since a character may be cut in two.
            payload = runs[-2][1] + payload
            del runs[-2:]
        runs += [(own_charset, payload), (charset, between)]
    return "".join(body_text(data, own) for own, data in runs)


def _is_believable(data: bytes, charset: str) -> bool:
    if _WESTERN.match(charset):
        # Any bytes are valid in a Western charset, but Western text has no runs of accents, and is seldom valid UTF-8.
        as_utf_8 = data.decode("utf-8", "replace")
        broken = as_utf_8.count("\ufffd")
        intact = len(as_utf_8) - len(data.translate(None, _HIGH)) - broken
        return intact <= broken and not re.search(rb"[\xa1-\xff]{4}", data)
    return charset not in ("", "idna", "punycode") and "escape" not in charset  # Python's own codecs are no charsets.
