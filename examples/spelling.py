"""Build two correctors from one text file, and compare them.

    python examples/spelling.py [TEXT_FILE]

The textbook corrector knows only that one edit beats two. The learned one knows which edits people make. Without a
file, the corpus is Python's own documentation of its language.
"""

import sys
from pydoc_data.topics import topics

from sweetbay import Speller

# In a notebook, which sets sys.ps1, the command line is the kernel's. There, put your files in the list.
FILES = [] if hasattr(sys, "ps1") else sys.argv[1:]


def build(error_model):
    if FILES:
        return Speller.from_files(FILES, error_model=error_model)
    return Speller.from_corpus(topics.values(), error_model=error_model)


textbook, learned = build("edits"), build("learned")
print(f"{'typed':<14}{'textbook':<14}learned")
for word in ["speling", "adress", "funkshun", "cals", "reccomended", "nesesary", "asignmant"]:
    print(f"{word:<14}{textbook.correct(word):<14}{learned.correct(word)}")
