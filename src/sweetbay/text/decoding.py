"""Which encoding some bytes are in. This file imports without NumPy."""

# What browsers, spreadsheets and mail programs write. Allowing rarer ones makes guesses on short input worse.
_IN_USE = (
    "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 gb18030 big5hkscs cp932 euc_jis_2004 cp949 cp874 koi8-r "
    "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 iso8859-1 iso8859-2 mac-roman"
)


def encoding_of(data: bytes) -> str | None:
    """The name of a codec; None for plain ASCII, which settles nothing."""
    if data.isascii() and b"\0" not in data:
        return None
    import chardet

    found = chardet.detect(data, max_bytes=len(data), prefer_superset=True, include_encodings=_IN_USE.split())
    return found["encoding"] or "utf-8"


def check_encoding(name: str) -> None:
    try:
        b"x".decode(name, "ignore")
    except LookupError:
        raise ValueError(f"{name!r} is not the name of an encoding. Try utf-8, cp1252 or utf-16.") from None
