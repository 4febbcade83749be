"""A speller as one file."""

from collections import Counter
from pathlib import Path

import numpy as np

from sweetbay import storage
from sweetbay.spelling.channel import Channel, Rules
from sweetbay.spelling.context import Context
from sweetbay.spelling.errors import ErrorCounts
from sweetbay.spelling.lexicon import Lexicon

KIND, VERSION = "speller", 1
ENGLISH = Path(__file__).with_name("english") / "english.speller"


def save(channel: Channel, path: storage.FilePath) -> None:
    rules, (own_rules, chances) = channel.rules, channel.own_errors
    facts = {
        "alphabet": channel.lexicon.alphabet,
        "rules": rules and {"meant": rules.meant, "typed": rules.typed},
        "own_errors": {
            "rules": [[*rule, times] for rule, times in sorted(own_rules.items())],
            "chances": dict(sorted(chances.items())),
        },
    }
    arrays = channel.lexicon.arrays() | channel.context.arrays() | ({"rules.costs": rules.costs} if rules else {})
    storage.save(path, KIND, VERSION, facts, arrays)


def load(path: storage.FilePath) -> Channel:
    with storage.loading(path, KIND, VERSION) as (facts, arrays):
        lexicon, own = Lexicon.from_arrays(facts["alphabet"], arrays), facts["own_errors"]
        rules = facts["rules"] and Rules(facts["rules"]["meant"], facts["rules"]["typed"], arrays["rules.costs"])
        if rules and not (
            len(rules.meant) == len(rules.typed) == len(rules.costs)
            and np.all((rules.costs >= 0) & (rules.costs < 1000))
        ):
            raise ValueError("its rules do not fit their costs")
        own_errors = ErrorCounts(Counter({(a, b): times for a, b, times in own["rules"]}), Counter(own["chances"]))
        return Channel(lexicon, Context.from_arrays(lexicon, arrays), rules, own_errors)


def english_rules() -> Rules:
    with storage.loading(ENGLISH, KIND, VERSION) as (facts, arrays):
        return Rules(facts["rules"]["meant"], facts["rules"]["typed"], arrays["rules.costs"])
