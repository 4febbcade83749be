import subprocess
import sys
from pathlib import Path

import pytest

from sweetbay import Speller

TYPED = "A naïve café\r\n\tThe libary is open tomorow; zzqxv.\nLast line"
MEANT = TYPED.replace("libary", "library").replace("tomorow", "tomorrow")


def test_findings_are_listed_with_line_and_column(sweetbay):
    Path("a.txt").write_bytes(TYPED.replace("naïve", "plain").encode())
    listed = sweetbay("spell a.txt", status=1).out.splitlines()
    assert listed == ["a.txt:2:6: libary -> library", "a.txt:2:21: tomorow -> tomorrow", "a.txt:2:30: zzqxv -> ?"]
    Path("words.txt").write_text("libary\n# ours\ntomorow, ZZQXV\n")
    assert sweetbay("spell a.txt --words words.txt").out == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_fixing_in_place_changes_only_the_words(sweetbay, encoding):
    Path("a.txt").write_bytes(TYPED.encode(encoding))
    sweetbay("spell --fix --in-place a.txt")
    assert Path("a.txt").read_bytes() == MEANT.encode(encoding)


def test_fixing_standard_input():
    done = subprocess.run(
        [sys.executable, "-m", "sweetbay", "spell", "--fix"], input=TYPED.encode(), capture_output=True
    )
    assert (done.returncode, done.stdout) == (0, MEANT.encode())


def test_a_file_that_is_no_text_stops_all_rewriting(sweetbay):
    Speller.from_corpus(["liberty"]).save("mine")
    Path("a.txt").write_text("libarty")
    assert "is not text" in sweetbay("spell --fix --in-place a.txt mine", status=2).err
    assert sweetbay("spell a.txt --model mine", status=1).out == "a.txt:1:1: libarty -> liberty\n"
