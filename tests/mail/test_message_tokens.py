import base64
import email
import email.policy
from email.message import EmailMessage
from hashlib import blake2b

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.mail import arriving
from sweetbay.mail import mime, workers
from sweetbay.mail.blake2b import token_ids
from sweetbay.mail.envelope import canonical, stamped
from sweetbay.mail.scanning import Scanner
from sweetbay.mail.tokens import tokens_in
from sweetbay.text.spans import Texts


@pytest.mark.parametrize(
    ("codec", "declared"), [("gb2312", "GB2312"), ("utf-8", "utf-8"), ("utf-8", "iso-8859-1"), ("utf-8", "bogus")]
)
@pytest.mark.parametrize("transfer", ["8bit", "base64"])
def test_one_body_in_any_charset(codec, declared, transfer):
    body = "免费发票vip".encode(codec)
    head = f"Content-Type: text/plain; charset={declared}\nContent-Transfer-Encoding: {transfer}\n\n".encode()
    assert tokens_in(head + (base64.encodebytes(body) if transfer == "base64" else body)).words == [
        *"免费发票",
        "vip",
    ]


def test_undeclared_chinese_and_japanese():
    for text, codec in [
        ("我公司有剩余发票可以优惠对外代开，欢迎来电咨询", "gb2312"),
        ("いつもお世話になっております", "iso2022_jp"),
    ]:
        assert "".join(tokens_in(b"Subject: x\n\n" + text.encode(codec)).words) == text.replace("，", ",")


def test_encoded_headers_html_links_and_attachments():
    tokens = tokens_in(
        b"Subject: =?utf-8?Q?caf=C3?=\n =?UTF-8?B?qQ?= now\nContent-Type: multipart/mixed; boundary=b\n\n"
        b"--b\nContent-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n"
        b'<style>p{}</style><p>V<!-- x -->i<b>a</b>g=\nra &amp; <a href=3D"http://Pills.example/buy">more</a>\n'
        b"--b\nContent-Type: application/zip\n"
        b"Content-Disposition: attachment; filename*=utf-8''r%C3%A9sum%C3%A9.zip\n\nUEsD\n--b--\n"
    )
    assert tokens.words == ["viagra", "&", "more"]
    assert {"subject:café now", "link:pills.example", "file:résumé", "part:application/zip"} <= set(tokens.tagged)


PIECES = [
    b"\n",
    b"\r\n",
    b"From x\n",
    b"X-Sweetbay: spam\n",
    b" folded\n",
    b"Subject: =?x?b?A?= =?idna?q?=ff?=\xff\n",
    b"--b\n",
]
PIECES += [
    b"Content-Type: multipart/mixed; boundary=b\n",
    b"Content-Type: message/rfc822\n",
    b"Content-Type: text/html; charset*=a'b'%00\n",
]
PIECES += [
    b"Content-Transfer-Encoding: base64\n",
    b"Content-Transfer-Encoding: uuencode\n",
    b"Content-Type: a; name*0*=x''\xe9; name*=\n",
    b"&#99999999999;<",
]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=8), max_size=14).map(b"".join))
def test_any_bytes_have_tokens_and_are_stamped_once(raw):
    tokens = tokens_in(raw)
    assert set.union(*tokens.ids()) == tokens.names().keys()
    pieces = stamped(raw, "ham; score=0.000")
    assert (
        b"".join(stamped(b"".join(pieces), "ham; score=0.000")) == b"".join(pieces)
        or raw[len(pieces[0]) :][:1] in b" \t\r"
        or b"\r" in raw
    )
    assert b"X-Sweetbay" in raw or b"".join([pieces[0], *pieces[2:]]) == raw


@pytest.mark.parametrize("rest", [b"Subject: x\r\rbody\r", b"Subject: x\n\r\nline\r\nX-Sweetbay: body\r\n  more\r\n"])
def test_odd_line_ends_lose_only_our_old_header(rest):
    assert b"".join(stamped(b"X-Sweetbay: ham\r" + rest, "unsure")[2:]) == rest
    assert b"".join(stamped(rest, "unsure")[2:]) == rest


@pytest.mark.parametrize("encoding", ["base64 ", " BASE64\t", '"base64"', "base64 (as usual)", "base64;", "\n base64"])
@pytest.mark.parametrize("body", [b"Y2hlYXAgcGlsbHM=\n", b"Y2hlYXAg\ncGlsbHM"])
def test_base64_however_it_is_named_or_padded(encoding, body):
    assert tokens_in(f"Content-Transfer-Encoding: {encoding}\n\n".encode() + body).words == ["cheap", "pills"]


def test_uuencoded_text():
    raw = b"Content-Transfer-Encoding: x-uuencode\n\nbegin 644 a\n+8VAE87 @<&EL;',\nend\n"
    assert tokens_in(raw).words == ["cheap", "pills"]


@pytest.mark.parametrize("declared", ["iso-8859-1", "ISO_8859-1", "latin1", "windows-1252"])
@pytest.mark.parametrize("text", ["It’s 5 € – “free”", "“café” œuvre…", "déjà vu"])
def test_latin_1_is_read_as_windows_writes_it(declared, text):
    _, [part] = mime.parse(f"Content-Type: text/plain; charset={declared}\n\n{text}".encode("cp1252"))
    assert part.text == text


def test_the_tokens_of_a_field():
    tagged = tokens_in(b"Received: from Mx.a-b.org (x@y..z); 1 May\nDate: 1 May\n\n").tagged
    words = {"", "from", "mx", ".", "a", "-", "b", "org", "(", "x", "@", "y", "z", ")", "mx.a-b.org", "x@y"}
    assert set(tagged) == {"date:", "part:text/plain", "charset:", *(f"received:{word}" for word in words)}


def test_a_long_first_part_does_not_hide_the_next():
    raw = b"Content-Type: multipart/mixed; boundary=b\n\n" + (b"--b\n\n" + b"a " * 5000 + b"\n") * 30
    assert len(tokens_in(raw).words) == 1200 + 10 * 120
    assert Scanner().token_ids(workers._passages([raw])) == [tokens_in(raw).packed()]


@given(st.lists(st.text(max_size=150) | st.integers(0, 300).map("a".__mul__), min_size=1))
def test_the_compiled_hash_is_blake2b(tokens):
    expected = [int.from_bytes(blake2b(token.encode(), digest_size=8).digest()) >> 1 for token in tokens]
    assert token_ids(Texts.of(tokens).spans()).tolist() == expected


TEXTS = st.lists(
    st.sampled_from([*"aB1_-.@ :Σİß免ﬁ\u0301\u200b\xad\x1c", "://", "<b>", "<html>", "&amp;", "a.b", "x " * 700])
    | st.characters(codec="utf-8"),
    max_size=12,
).map("".join)
FIELDS = st.builds("{}: {}\n".format, st.sampled_from(["Subject", "Received", "From", "Date", "X" * 50]), TEXTS)
PARTS = st.builds(
    "--b\nContent-Type: text/{}; charset=utf-8; name={}\n\n{}\n".format,
    st.sampled_from(["plain", "html"]),
    TEXTS,
    TEXTS,
)
MESSAGES = st.builds(
    lambda fields, parts: "".join([*fields, "Content-Type: multipart/mixed; boundary=b\n\n", *parts]).encode(),
    st.lists(FIELDS, max_size=4),
    st.lists(PARTS, max_size=4),
)
SCANNER = Scanner()  # One for all examples, since what it remembers must not matter.


@given(
    st.lists(MESSAGES | st.lists(st.sampled_from(PIECES) | st.binary(max_size=8)).map(b"".join), min_size=1, max_size=4)
)
def test_the_compiled_scanner_gives_the_same_tokens(messages):
    found = SCANNER.token_ids(workers._passages(list(map(canonical, messages))))
    assert found == [tokens_in(raw).packed() for raw in messages]


@pytest.mark.parametrize("count", [0, 3, 250, 1300])
@pytest.mark.parametrize("cores", [1, 3])
def test_any_number_of_messages_on_any_number_of_cores(count, cores, mixed_mail, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", str(cores))
    monkeypatch.setattr("sweetbay.mail.scanning._USUAL_TOKENS", 16)
    monkeypatch.setattr("sweetbay.mail.scanning._MOST_REMEMBERED", 500)
    messages = [raw for raw, _ in mixed_mail(count, 0)]
    found = [ids for some in workers.token_ids(map(canonical, messages)) for ids in some]
    assert found == [tokens_in(raw).packed() for raw in messages]


@st.composite
def trees(draw, depth=0):
    """A message as the standard library writes it."""
    message = EmailMessage()
    kind = draw(st.sampled_from(["text", "file", "parts", "forwarded"][: 4 if depth < 3 else 2]))
    words = st.text("ab é免-=;\"'", max_size=90)
    if kind == "text":
        text = "\n".join(draw(st.lists(words | st.just("--"), max_size=3)))
        message.set_content(text, cte=draw(st.sampled_from(["8bit", "base64", "quoted-printable"])))
    elif kind == "file":
        message.set_content(b"\0", "image", "png", filename="f" + draw(st.text("ab é免;", max_size=90)) + ".png")
    elif kind == "forwarded":
        message.set_content(draw(trees(depth + 1)))
    else:
        message.make_mixed(boundary="b" * (depth + 1))  # Each is the start of those inside it.
        for child in draw(st.lists(trees(depth + 1), min_size=1, max_size=3)):
            message.attach(child)
    return message


@given(trees())
def test_parts_are_those_of_the_standard_library(tree):
    raw = tree.as_bytes()
    leaves = [
        part for part in email.message_from_bytes(raw, policy=email.policy.default).walk() if not part.is_multipart()
    ]
    assert [(part.kind, part.name, part.text) for part in mime.parse(raw)[1]] == [
        (part.get_content_type(), part.get_filename(""), "" if part.get_filename() else part.get_content())
        for part in leaves
    ]


def test_real_mail_has_the_fields_and_parts_that_the_standard_library_finds(data):
    mail = [canonical(raw) for raw, _ in arriving("spamassassin")[:1500]]
    mail = [raw for raw in mail if b"message/delivery-status" not in raw]  # Its lines are words here, and fields there.
    for raw in mail:
        (fields, parts), theirs = mime.parse(raw), email.message_from_bytes(raw)
        assert [name for name, _ in fields] == [name.lower() for name, _ in theirs.items()]
        assert [part.kind for part in parts] == [p.get_content_type() for p in theirs.walk() if not p.is_multipart()]
