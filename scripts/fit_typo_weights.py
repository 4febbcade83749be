"""Learn how much each clue speaks for a typo.

    python -m scripts.fit_typo_weights TYPO_LISTS DOWNLOADS

The folders are those of scripts.build_english_speller. The examples are the unknown words in the comments and
documents of some projects that the English model has not counted. A word is labelled a typo if the typo lists have it,
or if this script put it there. Each is judged twice: within its project, and on its line alone.
"""

import json
import math
import random
import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from scripts.english import edit_costs, packages
from sweetbay.spelling import clues, judge, speller_file, words
from sweetbay.spelling.lookups import Lookups
from sweetbay.spelling.prose.kinds import kind_by_name, prose_of
from sweetbay.spelling.scanning import Scan
from sweetbay.spelling.sightings import sightings, unknown_words
from sweetbay.spelling.vocabulary import ProjectVocabulary

PROJECTS = """
    golang-1.19-src libopencv-core-dev libruby3.1 libvtk9-dev llvm-14-doc python3-networkx python3-nltk python3-scipy
    python3-sympy python3-twisted
""".split()  # noqa: SIM905 - A list of strings would take a line each.
MOST_CHARACTERS = 12_000_000  # Of one project.
TYPO_RATE = 1 / 400  # Of the longer words.
PENALTY = 0.3
# Words beside hyphens, quotes and emphasis get typos too. Else the fit would learn that none stand there.
WORD_AND_NEXT = re.compile(r"""(?<=[ \n"*\[(-])([A-Za-z][a-z']*[a-z]|[A-Z]{5,})(?= ([a-z]+) |[ \n.,"*\])-])""")


def documents(folder, rng):
    """The text and the prose of some of a project's files."""
    paths, size = sorted(path for path in folder.rglob("*") if path.is_file()), 0
    for path in rng.sample(paths, len(paths)):
        kind = "rst" if path.name.endswith(".rst.txt") else kind_by_name(path)
        if kind not in (None, "text", "html", "javascript", "css") and path.stat().st_size < 300_000:
            text = path.read_text("utf-8", "replace")
            yield text, prose_of(text, kind)
            if (size := size + len(text)) > MOST_CHARACTERS:
                return


def mistyped(word, typos_of, rng):
    """Mostly a listed typo. The lists lack slips that might be names or jargon, so some are made at random."""
    if "'" in word:
        return word.replace("'", "")
    if word in typos_of and rng.random() < 0.75:
        return rng.choice(typos_of[word])
    i = rng.randrange(1, len(word))
    dropped, doubled = word[:i] + word[i + 1 :], word[:i] + word[i] + word[i:]
    swapped = word[: i - 1] + word[i] + word[i - 1] + word[i + 1 :]
    return rng.choice([dropped, dropped, doubled, swapped, word[:i] + rng.choice("aeioucstnrl") + word[i + 1 :]])


def with_typos(text, prose, typos_of, made, real, rng):
    """The text and its prose with some words mistyped or run together. `made` collects them. None is in `real`."""
    for match in reversed(list(WORD_AND_NEXT.finditer(prose))):
        word, (start, end) = match[1].lower(), match.span(1)
        if rng.random() > TYPO_RATE * min(len(word) / 6, 1):
            continue
        if match[2] and rng.random() < 0.08:
            typo, end = word + match[2], match.end(2)
        else:
            typo = mistyped(word, typos_of, rng)
        if len(typo) > 5 and rng.random() < 0.1:  # A poor speller errs twice in a word.
            typo = mistyped(typo, typos_of, rng)
        if typo in real:
            continue
        made.add(typo)
        text, prose = (f"{whole[:start]}{words.dressed(typo, match[1])}{whole[end:]}" for whole in (text, prose))
    return text, prose


def mistyped_project(folder, typos_of, rng):
    """Its documents with typos added, and the words that count as typos in it."""
    pages, typos = list(documents(folder, rng)), {typed for listed in typos_of.values() for typed in listed}
    real = {word for text, _ in pages for word in Scan(text).words}
    return [with_typos(*page, typos_of, typos, real, rng) for page in pages], typos


def examples(pages, typos, lookups):
    """For the project and for lines alone: rows of (is a typo, prior log odds, clues...)."""
    channel, vocabulary, found = lookups.channel, ProjectVocabulary(lookups.channel), {}
    vocabulary.add_texts(text for text, _ in pages)
    for text, prose in pages:
        scan = Scan(text)
        for number in unknown_words(scan, channel):
            for seen in sightings(scan, number) if scan.words[number] not in found else ():
                if words.stands_alone(prose, seen.start, seen.start + len(seen.typed)):
                    found[seen.word] = seen, prose[max(seen.start - 60, 0) : seen.start + 60]
    in_project = judge.TypoJudge(lookups, vocabulary)
    share = np.mean([word in typos for word in vocabulary.examples])
    rows = []
    for word, (seen, line) in found.items():
        alone = ProjectVocabulary(channel)
        alone.add_texts([line])
        for one in in_project, judge.TypoJudge(lookups, alone):
            (of_word,), (corrected,) = one.clues_of_words([word]), one.clues_of_sightings([seen])
            if corrected:
                rows.append([word in typos, math.log(share / (1 - share)), *of_word, *corrected[1]])
    return rows


def fit(rows):
    """Logistic regression in which some typos carry no label: P(labelled) = P(typo) P(labelled | typo)."""
    labelled, prior, values = rows[:, 0], rows[:, 1], rows[:, 2:]
    means, spreads = values.mean(0), np.maximum(values.std(0), 0.5)
    scaled = np.column_stack([np.ones(len(rows)), (values - means) / spreads])

    def loss(parameters):
        weights, listed = parameters[:-1], expit(parameters[-1])
        typo = expit(prior + scaled @ weights)
        chance = (typo * listed).clip(1e-12, 1 - 1e-12)
        slope = (chance - labelled) / (1 - chance)  # Of the loss, by log chance.
        value = -np.log(np.where(labelled, chance, 1 - chance)).sum() + PENALTY * weights @ weights
        return value, np.append(scaled.T @ (slope * (1 - typo)) + 2 * PENALTY * weights, slope.sum() * (1 - listed))

    best = minimize(loss, np.append(np.zeros(scaled.shape[1]), 2), jac=True, method="L-BFGS-B").x
    weights = best[1:-1] / spreads
    # The prior counted only the labelled typos.
    bias = best[0] - weights @ means + math.log(expit(best[-1]))
    of_sighting = slice(len(clues.OF_WORD), None)
    most = np.quantile((values[:, of_sighting] @ weights[of_sighting])[labelled == 1], 0.98)
    named = dict(zip(clues.OF_WORD + clues.OF_SIGHTING, weights, strict=True)) | {"most_of_sighting": most}
    return {name: round(float(weight), 3) for name, weight in ({"bias": bias} | named).items()}


def main(typo_lists, downloads):
    pairs, typos_of = edit_costs.read_pairs(typo_lists / "typo-lists.tsv"), defaultdict(list)
    for typed, meant in pairs:
        typos_of[meant].append(typed)
    lookups, rng, rows = Lookups(speller_file.load(speller_file.ENGLISH)), random.Random(0), []
    for name in PROJECTS:
        rows += examples(*mistyped_project(packages.debian(name, downloads), typos_of, rng), lookups)
    judge.WEIGHTS.write_text(json.dumps(fit(np.array(rows)), indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
