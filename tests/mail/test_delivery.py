"""The recipes in docs/mail.md, through the real delivery programs."""

import mailbox
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

RECIPES = dict(
    re.findall(r"```(\w+)\n(.*?)```", (Path(__file__).parents[2] / "docs" / "mail.md").read_text("utf-8"), re.DOTALL)
)


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory() as folder:
        for name in ("inbox", "Junk"):
            mailbox.Maildir(Path(folder, name))
        yield Path(folder)


def write(path, recipe, home, mode=0o600):
    path.parent.mkdir(exist_ok=True)
    path.write_text(recipe.replace("/usr/local/bin", str(home)).replace("/usr/local/lib", str(home)))
    path.chmod(mode)
    return path


def procmail(home, raw):
    rules = write(home / "rc", f"MAILDIR={home}\nDEFAULT={home}/inbox/\n" + RECIPES["procmail"], home)
    subprocess.run(["procmail", "-m", rules], input=raw, check=True)


def maildrop(home, raw):
    rules = write(home / "rc", f'DEFAULT="{home}/inbox"\n' + RECIPES["maildrop"], home)
    subprocess.run(["maildrop", rules], input=raw, check=True, cwd=home)


def sieve_test(home, raw):
    """Dovecot will not deliver as root, so under root it gets a user namespace in which root is somebody else."""
    write(home / "sieve-filter" / "sweetbay", RECIPES["wrapper"], home, 0o700)
    settings = write(home / "conf", f"ssl = no\nbase_dir = {home}\n" + RECIPES["dovecot"], home)
    (home / "message").unlink(missing_ok=True)  # Dovecot delivers by a hard link.
    (home / "message").write_bytes(raw)
    (home / "inbox" / ".Junk").is_symlink() or (home / "inbox" / ".Junk").symlink_to(home / "Junk")
    command = [
        "sieve-test",
        "-c",
        settings,
        "-e",
        "-l",
        f"maildir:{home}/inbox",
        write(home / "a.sieve", RECIPES["sieve"], home),
    ]
    as_user = ["unshare", "--map-user=65534", "--map-group=65534"] * (os.geteuid() == 0)
    if as_user and subprocess.run([*as_user, "true"]).returncode:
        pytest.skip("needs to run as a user, or with user namespaces")
    subprocess.run(
        [*as_user, *command, home / "message"], check=True, env=os.environ | {"HOME": str(home), "USER": "nobody"}
    )


@pytest.mark.parametrize("deliver", [procmail, maildrop, sieve_test])
@pytest.mark.parametrize("working", [True, False])
def test_mail_arrives_whole(deliver, working, home, trained, message):
    if not shutil.which(deliver.__name__.replace("_", "-")):
        pytest.skip(f"needs {deliver.__name__}")
    trained.close()
    (data := home / ".local" / "share" / "sweetbay").mkdir(parents=True)
    shutil.copy(trained.path, data / "spam.db")
    flag = "" if working else "--wrong-flag"
    write(home / "sweetbay", f'#!/bin/sh\nHOME={home} exec {sys.executable} -m sweetbay "$@" {flag}\n', home, 0o700)
    spam, ham = message(900, True), b"X-Sweetbay: spam; score=1\n" + message(901, False)
    for raw in (spam, ham):
        deliver(home, raw)
    inbox, junk = (
        [path.read_bytes().replace(b"\r", b"") for path in (home / name).glob("[cn]*/*")] for name in ("inbox", "Junk")
    )
    assert (len(inbox), len(junk)) == ((1, 1) if working else (2, 0))
    assert all(any(raw in arrived for arrived in inbox + junk) for raw in (spam, message(901, False)))
    if working:
        assert (junk[0].count(b"X-Sweetbay: spam;"), inbox[0].count(b"X-Sweetbay")) == (1, 1)
