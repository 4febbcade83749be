"""`Speller` beside symspellpy at distance 2. Each timed run has a new speller, which remembers nothing."""

import lzma
import re
import sys
from collections import defaultdict
from statistics import mean

from benchmarks.command_line import process
from benchmarks.datasets import DATA, fixed_and_broken, spelling_pairs, text_set
from benchmarks.timing import heading, race, row
from sweetbay import Speller

PEER = """
from importlib.resources import files
from symspellpy import SymSpell, Verbosity
peer = SymSpell(2)
peer.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1)
def correct(word):
    return peer.lookup(word, Verbosity.TOP, include_unknown=True)[0].term
correct("speling")
"""


def spelling():
    exec(PEER, peer := {})
    correct = peer["correct"]

    def correct_text(text):
        return re.sub(r"[A-Za-z]+(?:'[a-z]+)?", lambda match: correct(match[0].lower()), text)

    heading("Spelling: accuracy, %", "set", "Sweetbay", "symspellpy", "goal")
    typed = []
    for name, goal in [("norvig1", 87), ("aspell", 67), ("wikipedia", 87)]:
        pairs = spelling_pairs(name)
        typed += [word for word, _ in pairs]
        shares = (
            mean(fix(word).lower() == meant for word, meant in pairs) for fix in (Speller.english().correct, correct)
        )
        row(f"{name}: first suggestion right", *(f"{100 * share:.1f}" for share in shares), goal)
    readings = defaultdict(set)
    for word, meant in pairs:
        readings[word].add(meant)
    shares = (
        mean(fix(word).lower() in readings[word] for word in readings) for fix in (Speller.english().correct, correct)
    )
    row("wikipedia, where any listed reading of a word is right", *(f"{100 * share:.1f}" for share in shares), "")
    sentences = spelling_pairs("bea4660")
    ours, theirs = (fixed_and_broken(fix, sentences) for fix in (Speller.english().correct_text, correct_text))
    row("bea4660: wrong words fixed", f"{100 * ours[0]:.1f}", f"{100 * theirs[0]:.1f}", 65)
    row("bea4660: right words broken", f"{100 * ours[1]:.2f}", f"{100 * theirs[1]:.2f}", "at most 0.2")

    heading("Spelling: speed")
    typed, english = sorted(set(typed)), Speller.english
    race(
        f"correct_many, {len(typed):,} distinct misspelt words",
        lambda: english().correct_many(typed),
        lambda: list(map(correct, typed)),
        2,
    )
    race(
        "the same, one correct call each",
        lambda: list(map(english().correct, typed)),
        lambda: list(map(correct, typed)),
        1,
    )
    lines = [sentence for sentence, _ in sentences]
    book = lzma.decompress((DATA / "spelling" / "big.txt.xz").read_bytes()).decode()[:1_000_000]
    texts = {
        "bea4660 as one text": ["\n".join(lines)],
        "bea4660, a sentence a call": lines,
        "1 MB of a book": [book],
        "500 IMDB reviews, one a call": text_set("imdb").test[:500],
    }
    for name, parts in texts.items():
        race(
            f"running text: {name}",
            lambda p=parts: list(map(english().correct_text, p)),
            lambda p=parts: list(map(correct_text, p)),
            5,
        )
    scripts = "from sweetbay import Speller; Speller.english().correct('speling')", PEER
    race("a new process's first correction", *(process([sys.executable, "-c", script]) for script in scripts), 3)
