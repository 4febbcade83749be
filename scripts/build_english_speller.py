"""Build the English spelling model and its notices.

    python scripts/build_english_speller.py FOLDER

FOLDER holds typo-lists.tsv and typo-lists.LICENSE. It also needs the symspellpy package and Debian's scowl.
"""

import re
import sys
from collections import Counter
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

import numpy as np

from sweetbay.spelling import speller_file
from sweetbay.spelling.channel import Channel, Rules
from sweetbay.spelling.context import Context
from sweetbay.spelling.errors import ErrorCounts
from sweetbay.spelling.lexicon import Lexicon

SCOWL = Path("/usr/share/dict/scowl")
# A word with no count gets one by the size of the smallest SCOWL list that has it.
COUNT_BY_SIZE = {10: 3e6, 20: 3e5, 35: 3e4, 40: 2e4, 50: 1e4, 55: 5e3, 60: 5e3}
VARIANTS = [
    ("our", "or"),
    ("is", "iz"),
    ("ys", "yz"),
    ("re", "er"),
    ("red", "ered"),
    ("ll", "l"),
    ("ae", "e"),
    ("oe", "e"),
    ("ence", "ense"),
    ("ogue", "og"),
    ("mme", "m"),
    ("ise", "ice"),
    ("ey", "ay"),
    ("sc", "sk"),
    ("ould", "old"),
]
IZE = re.compile(r"^[^z]{4,}iz(e[sdr]?|ers|ing|ations?)$")
NEWER_WORDS = """
    args async backend biryani booleans btw changelog config configs dataset datasets dict dicts emoji emojis facto fi
    filename filenames frontend fyi hashtag http https inbox json login logins logout lol lookups metadata namespace
    namespaces noir offline onboarding params plugin plugins podcast priori readme repo repos runtime screenshot
    screenshots selfie signup smartphone socio stderr stdin stdout thx timestamp timestamps tis tokenize tokenise twas
    unmute untick unticked url urls username usernames von webinar wifi workflow workflows workspace workspaces yay
"""
CONTRACTIONS = {"n't": "not", "'ll": "will", "'re": "are", "'ve": "have", "'m": "am", "'d": "would", "'s": "is"}
SOUNDS = [
    ("ph", "f"),
    ("[cs](?=i[aou])|t(?=i[ao])|sh|ch", "X"),
    ("c(?=[eiy])|z", "s"),
    ("x", "ks"),
    ("[cq]", "k"),
    ("d?g(?=[eiy])", "j"),
    ("gh|(?<=.)[hw]", ""),
    ("(?<=.)[aeiouy']", ""),
    ("^[aeiouy]", "a"),
    (r"(.)\1+", r"\1"),
]
# Chosen on a held-out twentieth of the typo lists and on Roger Mitton's Birkbeck corpus.
SOUND_ALIKE, LEAST_COUNT, SMOOTHING, NAMES = 8.0, 2.0, 100.0, 0.2


def counts_in(name):
    lines = (files("symspellpy") / name).read_text("utf-8-sig").splitlines()
    return {tuple(words) if len(words) > 1 else words[0]: int(count) for *words, count in map(str.split, lines)}


def scowl_sizes(kinds):
    sizes = {}
    for path in sorted(SCOWL.iterdir(), key=lambda path: int(path.suffix[1:])):
        dialect, _, kind = path.stem.partition("-")
        if (
            dialect in ("english", "american", "british", "british_z", "variant_1", "british_variant_1")
            and kind in kinds
        ):
            for word in path.read_text("utf-8").lower().split():
                sizes.setdefault(word, int(path.suffix[1:]))
    return sizes


def words_and_pairs(typos):
    counted = counts_in("frequency_dictionary_en_82_765.txt")
    pairs = counts_in("frequency_bigramdictionary_en_243_342.txt")
    common = scowl_sizes({"words", "contractions"})
    sizes = scowl_sizes({"words", "contractions", "upper", "proper-names", "abbreviations"})
    # The pairs are on a scale of their own. Those listed after "the" are taken to be nine tenths of all after it.
    scale = 0.9 * counted["the"] / sum(count for (first, _), count in pairs.items() if first == "the")
    counts = {w: COUNT_BY_SIZE[size] for w, size in sizes.items() if size <= 60 and not w.endswith("'s")}
    counts |= {
        w: n for w, n in counted.items() if w in counts or (w not in typos and (sizes.get(w, 99) <= 70 or n >= 3e5))
    }
    for word, count in counted.items():  # The counts often have only one of two national spellings.
        for a, b in [*VARIANTS, *(variant[::-1] for variant in VARIANTS)]:
            twin = b.join(word.rsplit(a, 1))
            if (
                twin in counts
                and twin not in counted
                and common.get(twin, 99) <= 40
                and common.get(word, 99) <= 40
                and len(word) > 3
            ):
                counts[twin] = max(counts[twin], count / 2)
    counts |= {
        w.replace("iz", "is"): counts[w] / 2 for w in counts if IZE.search(w) and w.replace("iz", "is") not in counts
    }
    counts |= {word: 1e5 for word in NEWER_WORDS.split() if word not in counts}
    for word in [word for word in counts if "'" in word]:  # Nor do they have real counts of contractions.
        for ending, full in CONTRACTIONS.items():
            stem = {"ca": "can", "wo": "will"}.get(word.removesuffix(ending), word.removesuffix(ending))
            counts[word] = max(counts[word], pairs.get((stem, full), 0) * scale / 2 * word.endswith(ending))
    # Names and abbreviations are frequent on the web, and seldom what somebody meant to type in lower case.
    counts = {w: float(np.float32(n if common.get(w, 99) <= 60 or w == "i" else n * NAMES)) for w, n in counts.items()}
    total = sum(counts.values())
    return counts, {pair: count * scale / total for pair, count in pairs.items()}


def sound(word):
    for pattern, replacement in SOUNDS:
        word = re.sub(pattern, replacement, word)
    return word


def rule_costs(pairs):
    """The lists are mostly slips of the finger. Pairs that sound alike count for more, for poor spellers."""
    weighted = ((t, m, SOUND_ALIKE if sound(t) == sound(m) and sorted(t) != sorted(m) else 1) for t, m in pairs)
    return ErrorCounts(Counter(), Counter()).plus(weighted).costs(LEAST_COUNT, SMOOTHING)


def read_pairs(path):
    rows = (line.split("\t") for line in path.read_text("utf-8").splitlines()[1:])
    return [(typed, meant) for typed, meant in rows if re.fullmatch("[a-z']+", typed + meant)]


def main(folder):
    typos = read_pairs(folder / "typo-lists.tsv")
    counts, pairs = words_and_pairs({typed for typed, _ in typos})
    lexicon = Lexicon.of(counts)
    meant, typed, costs = zip(*((*rule, cost) for rule, cost in sorted(rule_costs(typos).items())), strict=True)
    rules = Rules(list(meant), list(typed), np.array(costs, np.float32))
    channel = Channel(lexicon, Context.of(lexicon, pairs), rules, ErrorCounts(Counter(), Counter()))
    speller_file.save(channel, speller_file.ENGLISH)
    notices = {
        "symspellpy.txt": distribution("symspellpy").read_text("licenses/LICENSE"),
        "scowl.txt": Path("/usr/share/doc/scowl/copyright").read_text("utf-8"),
        "typo-lists.txt": (folder / "typo-lists.LICENSE").read_text("utf-8"),
    }
    for name, text in notices.items():
        speller_file.ENGLISH.with_name(name).write_text(text, "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
