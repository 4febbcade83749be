import base64
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweetbay import SpamFilter
from sweetbay.mail.envelope import digest, stamped
from sweetbay.mail.evidence import evidence_in


def dump(spam_filter):
    with closing(sqlite3.connect(spam_filter.path)) as database:
        return [sorted(database.execute(f"SELECT * FROM {table}")) for table in ("tokens", "messages", "totals")]


def test_three_verdicts(trained, message):
    assert [trained.check(raw).label for raw in (message(900, True), message(901, False), b"X: y\n\nzzz")] == [
        "spam",
        "ham",
        "unsure",
    ]
    strongest = trained.check(message(900, True)).reasons[0]
    assert (strongest.token in message(900, True).decode(), strongest.spam, strongest.ham) == (True, 60, 0)
    assert trained.path.stat().st_mode & 0o777 == 0o600


def test_too_little_training_is_unsure_and_checking_makes_no_file(tmp_path, message):
    with SpamFilter(tmp_path / "new" / "spam.db") as spam_filter:
        assert (spam_filter.check(message(0, True)).label, list(tmp_path.iterdir())) == ("unsure", [])
        for number in range(50):
            spam_filter.learn(message(number, True), spam=True)
        assert spam_filter.check(message(0, True)).label == "unsure"


def test_spam_twice_then_ham_is_ham_once(tmp_path, message):
    with SpamFilter(tmp_path / "a") as roundabout, SpamFilter(tmp_path / "b") as direct:
        assert [roundabout.learn(message(1, True), spam) for spam in (True, True, False)] == [
            "learned",
            "known",
            "moved",
        ]
        direct.learn(message(1, True), spam=False)
        assert dump(roundabout) == dump(direct)


def test_forgetting_restores_every_count_even_after_the_tokenizer_changed(trained, message, monkeypatch):
    before, raw = dump(trained), message(900, True) + b"never seen words"
    assert (trained.forget(raw), dump(trained)) == (False, before)
    trained.learn(raw, spam=True)
    monkeypatch.setattr("sweetbay.mail.evidence.tokens", str.split)
    assert (trained.forget(raw), dump(trained)) == (True, before)


def test_what_filters_and_mail_programs_add_changes_nothing():
    raw = b"Subject: hi\n\nFrom here on\n"
    added = b"X-Sweetbay: ham;\n score=0\nX-Bogosity: Spam\nx-spam-status: Yes\nStatus: RO\nX-Mozilla-Status: 0001\n"
    archived = (b"From a@b Mon Jan  1 00:00:00 2024\n" + added + raw.replace(b"From", b">From") + b"\n").replace(
        b"\n", b"\r\n"
    )
    assert (digest(archived), evidence_in(archived)) == (digest(raw), evidence_in(raw))
    assert digest(raw + b"Status: in the body") != digest(raw)


@pytest.mark.parametrize(
    ("codec", "declared"), [("gb2312", "GB2312"), ("utf-8", "utf-8"), ("utf-8", "iso-8859-1"), ("utf-8", "bogus")]
)
@pytest.mark.parametrize("transfer", ["8bit", "base64"])
def test_one_body_in_any_charset(codec, declared, transfer):
    body = "免费发票vip".encode(codec)
    head = f"Content-Type: text/plain; charset={declared}\nContent-Transfer-Encoding: {transfer}\n\n".encode()
    assert evidence_in(head + (base64.encodebytes(body) if transfer == "base64" else body)).words == [
        *"免费发票",
        "vip",
    ]


def test_undeclared_chinese_and_japanese():
    for text, codec in [
        ("我公司有剩余发票可以优惠对外代开，欢迎来电咨询", "gb2312"),
        ("いつもお世話になっております", "iso2022_jp"),
    ]:
        assert "".join(evidence_in(b"Subject: x\n\n" + text.encode(codec)).words) == text.replace("，", ",")


def test_encoded_headers_html_links_and_attachments():
    evidence = evidence_in(
        b"Subject: =?utf-8?Q?caf=C3?=\n =?UTF-8?B?qQ?= now\nContent-Type: multipart/mixed; boundary=b\n\n"
        b"--b\nContent-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n"
        b'<style>p{}</style><p>V<!-- x -->i<b>a</b>g=\nra &amp; <a href=3D"http://Pills.example/buy">more</a>\n'
        b"--b\nContent-Type: application/zip\n"
        b"Content-Disposition: attachment; filename*=utf-8''r%C3%A9sum%C3%A9.zip\n\nUEsD\n--b--\n"
    )
    assert evidence.words == ["viagra", "&", "more"]
    assert {"subject:café now", "link:pills.example", "file:résumé", "part:application/zip"} <= set(evidence.tagged)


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
def test_any_bytes_have_evidence_and_are_stamped_once(raw):
    evidence = evidence_in(raw)
    assert evidence.ids() == evidence.names().keys()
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


def test_a_foreign_or_newer_database_is_refused(trained, tmp_path, message):
    trained.close()
    with closing(sqlite3.connect(trained.path)) as database:
        database.execute("PRAGMA user_version = 2")
    (tmp_path / "text").write_text("not a database at all")
    for path, complaint in [(trained.path, "newer release"), (tmp_path / "text", "not a database")]:
        with pytest.raises(OSError, match=complaint):
            SpamFilter(path).learn(message(1, True), spam=True)
