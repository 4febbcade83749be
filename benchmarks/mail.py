"""`sweetbay spam` beside bogofilter, which must be on the PATH."""

import random
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.command_line import SWEETBAY, process
from benchmarks.datasets import unpack_mail
from benchmarks.timing import heading, race, row


def listed(mail, spam=None):
    return [str(path) for path, is_spam in mail if spam in (None, is_spam)]


def ours(train, test):
    """A function that learns into a new database, then gives each test message's verdict and score."""
    folders = {kind: Path(tempfile.mkdtemp(dir=train[0][0].parents[2])) for kind in ("spam", "ham", "test")}
    for number, (path, kind) in enumerate(
        [*((p, "spam" if s else "ham") for p, s in train), *((p, "test") for p, _ in test)]
    ):
        (folders[kind] / f"{number:05}").hardlink_to(path)
    learn = [f"--{kind}={folders[kind]}" for kind in ("spam", "ham")]
    commands = [
        process([*SWEETBAY, "spam", *words], check=False) for words in (["learn", *learn], ["check", folders["test"]])
    ]

    def run():
        with tempfile.TemporaryDirectory() as folder:
            lines = [command(env={"SWEETBAY_SPAM_DB": f"{folder}/db"}) for command in commands][1].stdout.splitlines()
        first = {
            name.removesuffix(b":1").decode(): (label == b"spam", float(score))
            for label, score, name in map(bytes.split, lines)
        }
        return [verdict for name, verdict in first.items() if ":" not in name]

    return run


def bogofilter(train, test):
    steps = [("-s", listed(train, True)), ("-n", listed(train, False)), ("-T", listed(test))]
    commands = [
        process(["bogofilter", "-C", "-b", flag], "\n".join(names).encode(), check=False) for flag, names in steps
    ]

    def run():
        with tempfile.TemporaryDirectory() as folder:
            lines = [command(env={"BOGOFILTER_DIR": folder, "PATH": "/usr/bin:/usr/local/bin"}) for command in commands]
        return [(label == b"S", float(score)) for _, label, score in map(bytes.split, lines[2].stdout.splitlines())]

    return run


def figures(verdicts, test):
    (flagged, scores), spam = np.array(verdicts).T, np.array([is_spam for _, is_spam in test])
    bar = np.sort(scores[~spam])[::-1][(~spam).sum() // 1000]
    lost, missed = (
        f"{flagged[~spam].sum():.0f} of {(~spam).sum():,}",
        f"{(1 - flagged[spam]).sum():.0f} of {spam.sum():,}",
    )
    return lost, missed, (scores[spam] <= bar).sum(), f"{1 - roc_auc_score(spam, scores):.3%}"


def mail():
    if not shutil.which("bogofilter"):
        sys.exit("The mail benchmark needs bogofilter.")
    with tempfile.TemporaryDirectory() as folder:
        train, test = unpack_mail("spamassassin", Path(folder, "english"))
        chinese = unpack_mail("chinese-sample", Path(folder, "chinese"))
        heading(
            "Mail: accuracy",
            "learned",
            "filter",
            "ham lost",
            "spam missed",
            "missed if 0.1% of ham may be lost",
            "1 - AUC",
        )
        for name, halves in [("SpamAssassin, half", (train, test)), ("Chinese sample, half", chinese)]:
            row(name, "Sweetbay", *figures(ours(*halves)(), halves[1]))
            row(name, "bogofilter", *figures(bogofilter(*halves)(), halves[1]))
        for spam, ham in [(16, 34), (62, 138), (200, 2000), (900, 90)]:
            draws = ((True, spam), (False, ham))
            some = [m for kind, n in draws for m in random.Random(0).sample([m for m in train if m[1] == kind], n)]
            row(f"{spam} spam, {ham:,} ham", "Sweetbay", *figures(ours(some, test)(), test))
        heading("Mail: speed, where the goal is to be at most so much slower")
        race("learn one half and check the other, beside bogofilter", ours(train, test), bogofilter(train, test), 0.4)
        process(
            [
                *SWEETBAY,
                "spam",
                "learn",
                f"--db={folder}/db",
                f"--spam={folder}/english/spam",
                f"--ham={folder}/english/easy_ham_2",
            ]
        )()
        check = process([*SWEETBAY, "spam", "check", f"--db={folder}/db"], test[0][0].read_bytes(), check=False)
        race(
            "check one message, beside importing email.parser and sqlite3",
            check,
            process([sys.executable, "-c", "import email.parser, sqlite3"]),
            0.33,
        )
