import bz2
import gzip
import json
import lzma
import mailbox
import shutil
from pathlib import Path

import pyarrow
import pytest

from sweetbay.mail import mailboxes
from sweetbay.mail.envelope import digest
from sweetbay.mail.marks import kind_of

SAMPLES = Path(__file__).with_name("mailboxes")  # All of this mail is made up.
RAW = b"Subject: hi\n\nSee you\n"
COMPRESSIONS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pyarrow.compress(data, "zstd", asbytes=True),
}


def read(path, on_other_file=pytest.fail):
    return list(mailboxes.messages(path, on_other_file))


def kinds(path, given_as_spam=False):
    return [kind_of(message.mark(), given_as_spam) for message in read(path)]


@pytest.fixture
def learn(run, tmp_path):
    """What the command says, and the totals of spam and ham after it."""

    def learn(*arguments):
        done = run("learn", "--db", tmp_path / "db", *arguments)
        assert done.returncode == 0, done.stderr
        figures = json.loads(run("stats", "--json", "--db", tmp_path / "db").stdout)
        return done.stderr.decode(), (figures["spam"], figures["ham"])

    return learn


def test_spam_that_was_moved_to_junk_in_thunderbird_is_spam(learn):
    said, totals = learn("--spam", SAMPLES / "thunderbird/Junk", "--ham", SAMPLES / "thunderbird/Inbox")
    assert totals == (30, 30)
    assert "Skipped 20 messages marked as deleted." in said
    said, totals = learn("--spam", SAMPLES / "thunderbird/Junk", "--ham", SAMPLES / "thunderbird/Inbox-compacted")
    assert (said, totals) == ("Learned 0 messages, moved 0, knew 60 already.\n", (30, 30))


@pytest.mark.parametrize("spam", [[], ["--spam", SAMPLES / "takeout/Spam.mbox"]])
def test_gmails_labels_say_which_of_all_mail_is_spam(learn, spam):
    said, totals = learn("--ham", SAMPLES / "takeout/All.mbox", *spam)
    assert totals == (30, 30)
    assert "Took 30 messages of --ham for spam" in said


def test_a_message_given_as_both_ends_unlearned(learn, run, mbox, message, tmp_path):
    spam = mbox(tmp_path / "spam", [message(n, True) for n in range(25)])
    ham = mbox(tmp_path / "ham", [message(n, False) for n in range(25)] + [message(n, True) for n in (0, 1, 1)])
    assert learn("--ham", mbox(tmp_path / "earlier", [message(0, True)]))[1] == (0, 1)
    for learned, known in [(48, 0), (0, 48)]:
        said, totals = learn("--spam", spam, "--ham", ham)
        assert totals == (23, 25)
        assert f"Learned {learned} messages, moved 0, knew {known} already.\nLeft 2 messages unlearned" in said
    done = run("evaluate", "--json", "--spam", spam, "--ham", ham)
    assert (sum(json.loads(done.stdout)["spam"].values()), b"Left out 2 messages" in done.stderr) == (23, True)


def test_forget_skips_the_deleted_copies_in_an_mbox(learn, run, tmp_path):
    learn("--spam", SAMPLES / "thunderbird/Junk")
    done = run("forget", "--db", tmp_path / "db", SAMPLES / "thunderbird/Inbox")
    assert done.stderr.startswith(b"Skipped 20 messages marked as deleted.\nForgot 0 messages.")


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    ("header", "as_ham", "as_spam"),
    [
        (b"X-Mozilla-Status: 1009", None, None),
        (b"X-Mozilla-Status: 0001\nX-Mozilla-Status2: 10200000", None, None),
        (b"X-Mozilla-Status: 0801\nX-Mozilla-Status2: 10000000", False, True),
        (b"X-Mozilla-Status: 0001\nX-Mozilla-Status: 0008", False, True),  # The second came with the message.
        (b"Status: RO\nX-Status: AD", None, None),
        (b"X-Status: AF", False, True),
        (b"X-Status: Delivered", False, True),
        (b"X-Evolution: 0000002a-0012", None, None),
        (b"X-Evolution: 00000002-0010", False, True),
        (b"Subject: DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA\nX-IMAP: 1 2", None, None),
        (b"X-Gmail-Labels: Unread,\n Spam", True, True),
        (b"X-Gmail-Labels: =?UTF-8?Q?Spam,Ge=C3=B6ffnet?=", True, True),
        (b'X-Gmail-Labels: Inbox,Not Spam,"Eggs,Spam"', False, True),
        (b"X-Gmail-Labels: Trash,Opened", None, True),
        (b"X-Mozilla-Status: 0001\nX-Gmail-Labels: Spam", False, True),  # Imported, and then moved by the user.
        (b"To: me\n\nX-Status: D", False, True),
    ],
)
def test_marks_in_an_mbox(tmp_path, header, as_ham, as_spam, newline):
    (tmp_path / "box").write_bytes(
        (b"From - Mon Jan 06 10:00:00 2025\n" + header + b"\n" + RAW).replace(b"\n", newline)
    )
    assert (kinds(tmp_path / "box"), kinds(tmp_path / "box", given_as_spam=True)) == ([as_ham], [as_spam])


def test_marks_in_a_maildir_are_in_names_and_never_in_headers(tmp_path):
    maildir = mailbox.Maildir(tmp_path / "Maildir")
    for flags in ("S", "ST", "Ta"):
        message = mailbox.MaildirMessage(b"X-Status: D\nX-Gmail-Labels: Spam\nX-Flags: " + flags.encode() + b"\n" + RAW)
        message.set_subdir("cur")
        message.set_flags(flags)
        maildir.add(message)
    live = [message.raw for message in read(tmp_path / "Maildir") if kind_of(message.mark(), False) is False]
    assert [b"X-Flags: S\n" in raw for raw in live] == [True]


def test_removed_messages_of_an_mh_folder(tmp_path):
    for name in (",1", "#2", "3", ".mh_sequences"):
        (tmp_path / name).write_bytes(RAW)
    assert kinds(tmp_path) == [None, None, False]


def test_an_emlx_is_the_same_message_as_its_eml(learn):
    assert learn("--spam", SAMPLES / "apple/Messages/1.emlx")[1] == (1, 0)
    assert "knew 1 already" in learn("--spam", SAMPLES / "apple/1.eml")[0]
    assert learn("--spam", SAMPLES / "apple")[1] == (3, 0)


def test_an_emlx_whose_length_is_wrong(tmp_path):
    (tmp_path / "1.emlx").write_bytes((SAMPLES / "apple/Messages/1.emlx").read_bytes().replace(b"\n", b"\r\n"))
    assert [digest(message.raw) for message in read(tmp_path)] == [digest((SAMPLES / "apple/1.eml").read_bytes())]


def test_an_apple_mailbox_is_read_without_the_mailboxes_inside_it(tmp_path):
    for folder in ("Inbox.mbox/8F2C/Data/1/Messages", "Inbox.mbox/Junk.mbox/8F2C/Data/Messages"):
        shutil.copytree(SAMPLES / "apple/Messages", tmp_path / folder)
    (tmp_path / "Inbox.mbox/Info.plist").write_text("<?xml")
    deleted = tmp_path / "Inbox.mbox/8F2C/Data/1/Messages/2.emlx"
    deleted.write_bytes(deleted.read_bytes().replace(b"<integer>1<", b"<integer>8590195715<"))
    assert kinds(tmp_path / "Inbox.mbox") == [False, None, False]


@pytest.mark.parametrize("name", COMPRESSIONS)
def test_compressed_mail_is_unpacked_and_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / "cur").mkdir()
    (tmp_path / "cur/1:2,S").write_bytes(packed := COMPRESSIONS[name](RAW))
    (tmp_path / "box").write_bytes(COMPRESSIONS[name](b"From - \n" + RAW + b"\n") * 2)
    assert [digest(message.raw) for message in read(tmp_path) + read(tmp_path / "box")] == [digest(RAW)] * 3
    (tmp_path / "cur/1:2,S").write_bytes(packed[:-9])
    with pytest.raises(ValueError, match=f"1:2,S is a damaged {name} file"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("start", "name"), [(b"Dovecot-LZ4\r*\x9b\xc5\0\1\0\0", "LZ4"), (b"CRYPTED\x03\x07\x02", "encrypted")]
)
def test_a_maildir_that_cannot_be_unpacked_is_refused_and_nothing_is_learned(tmp_path, run, start, name):
    (tmp_path / "cur").mkdir()
    for number in range(1000):
        (tmp_path / f"cur/{number}").write_bytes(RAW + b"%d" % number)
    (tmp_path / "cur/last").write_bytes(start + RAW)
    done = run("learn", "--db", tmp_path / "db", "--ham", tmp_path)
    assert (done.returncode, name in done.stderr.decode(), (tmp_path / "db").exists()) == (3, True, False)


def test_files_that_are_not_mail(tmp_path):
    for name, data in {"a.png": b"\x89PNG\0", "b.gz": gzip.compress(b"Some notes\n"), "c.zip": b"PK\3\4"}.items():
        (tmp_path / name).write_bytes(data)
    with pytest.raises(ValueError, match="None of the files"):
        read(tmp_path, lambda _: None)
    with pytest.raises(ValueError, match="is a zip archive"):
        read(tmp_path / "c.zip")
    (tmp_path / "d").write_bytes(RAW)
    skipped = []
    assert ([message.raw for message in read(tmp_path, skipped.append)], len(skipped)) == ([RAW], 3)


def test_a_message_that_unpacks_without_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(mailboxes, "LARGEST_MESSAGE", 1 << 20)
    (tmp_path / "m").write_bytes(gzip.compress(RAW + b" " * (1 << 21)))
    with pytest.raises(ValueError, match="more than 1 MB"):
        read(tmp_path / "m")


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("separator", [b"From - ", b"From -", b"From a@b", b"From ", b"From a@b Mon Jan  1 00:00 2024"])
def test_separators_between_messages(tmp_path, separator, newline, message):
    mail = [message(number, True) * 9 + b"\nFrom here\nNote: no separator\n" for number in range(40)]
    (tmp_path / "box").write_bytes(b"".join(separator + b"\n" + raw + b"\n" for raw in mail).replace(b"\n", newline))
    assert [digest(found.raw) for found in read(tmp_path / "box")] == list(map(digest, mail))


def test_an_mbox_with_the_line_ends_of_classic_mac_os_is_refused(tmp_path):
    (tmp_path / "box").write_bytes((b"From - \n" + RAW).replace(b"\n", b"\r") * 2)
    with pytest.raises(ValueError, match="line ends"):
        read(tmp_path / "box")


def test_check_reads_an_mbox_on_standard_input(trained, run, mbox, message, tmp_path):
    box = mbox(tmp_path / "box", [message(900, True), message(901, False)]).read_bytes()
    done = run("check", "--db", trained.path, given=box)
    lines = [line.split(b"\t")[::2] for line in done.stdout.splitlines()]
    assert (done.returncode, lines) == (1, [[b"spam", b"-:1"], [b"ham", b"-:2"]])
    one = run("check", "--db", trained.path, given=mbox(tmp_path / "box", [message(900, True)]).read_bytes())
    assert (one.returncode, one.stdout[:14]) == (0, b"spam; score=0.")


def test_forgetting_a_mailbox_spares_what_was_moved_out_of_it(tmp_path, run, message, contents):
    for name, raw in {"cur/1:2,S": RAW, "cur/2:2,ST": message(1, True), ".Junk/cur/2:2,S": message(1, True)}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(raw)
    run("learn", "--db", tmp_path / "db", "--spam", tmp_path / ".Junk", "--ham", tmp_path)
    done = run("forget", "--db", tmp_path / "db", tmp_path)
    assert done.stderr == b"Skipped 1 message marked as deleted.\nForgot 1 message.\n"
    assert list(contents(tmp_path / "db")) == [digest(message(1, True))]
    assert run("forget", "--db", tmp_path / "db", tmp_path / "cur/2:2,ST").stderr == b"Forgot 1 message.\n"


@pytest.mark.parametrize(
    ("option", "names", "status"),
    [
        ("--ham", ["Inbox", "Junk"], 3),
        ("--spam", ["INBOX", "Junk"], 3),
        ("--ham", ["work.mbox", "spam.mbox"], 3),
        ("--ham", ["Posteingang", "Posteingang.msf", "Werbung", "Werbung.msf"], 3),
        ("--ham", ["Inbox", "2024-01", "spam.eml", "spamassassin-users"], 0),
        ("--spam", ["Junk", "spam.2024"], 0),
    ],
)
def test_a_folder_of_mailboxes_of_both_kinds_is_refused(tmp_path, run, mbox, message, option, names, status):
    (tmp_path / "mail").mkdir()
    for number, name in enumerate(names):
        mbox(tmp_path / "mail" / name, [message(number, True)])
    done = run("learn", "--db", tmp_path / "db", option, tmp_path / "mail")
    assert (done.returncode, (tmp_path / "db").exists()) == (status, not status)
    assert (b"Name each that you mean" in done.stderr) == bool(status)


def test_a_body_may_hold_binary_bytes_and_a_header_may_not(tmp_path):
    (tmp_path / "a").write_bytes(RAW + b"\0there")
    (tmp_path / "b").write_bytes(b"ID3:\0\1\n\n")
    assert [message.raw for message in read(tmp_path / "a")] == [RAW + b"\0there"]
    with pytest.raises(ValueError, match="is not mail"):
        read(tmp_path / "b")
