"""Sort posts into newsgroups.

    python examples/newsgroups.py [FOLDER] [--stop-words examples/stop_words.txt]

FOLDER has a subfolder of posts for each group, or two such folders whose names end in "train" and "test", as the
20news-bydate archive does. Without it, scikit-learn downloads 20 Newsgroups (Ken Lang; split by Jason Rennie).
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import fetch_20newsgroups, load_files
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline

from sweetbay import CountVectorizer, MultinomialNB, TfidfTransformer, TfidfVectorizer


def news_predict(train_texts, train_labels, test_texts):
    """The newsgroup of each test text."""
    model = make_pipeline(CountVectorizer(), TfidfTransformer(), MultinomialNB(alpha=0.01))
    return model.fit(train_texts, train_labels).predict(test_texts)


def load(folder):
    """Training texts, test texts, training labels, test labels."""
    if folder is None:
        parts = [fetch_20newsgroups(subset=subset) for subset in ("train", "test")]
    else:
        halves = [path for end in ("train", "test") for path in folder.glob(f"*{end}") if path.is_dir()]
        parts = [load_files(path, encoding="latin-1") for path in (halves if len(halves) == 2 else [folder])]
    texts, labels = [part.data for part in parts], [np.array(part.target_names)[part.target] for part in parts]
    if len(parts) == 1:
        return train_test_split(texts[0], labels[0], stratify=labels[0], random_state=0)
    return *texts, *labels


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--stop-words", type=Path, metavar="FILE", help="a word a line; by default, English ones")
    options = parser.parse_args(arguments)
    if options.folder and not any(options.folder.glob("*/*")):
        parser.error(f"{options.folder} has no subfolders with posts")
    try:
        train_texts, test_texts, train_labels, test_labels = load(options.folder)
    except (OSError, ValueError) as error:
        parser.error(f"cannot read posts from {options.folder or 'the internet'}: {error}")

    right = sum(news_predict(train_texts, train_labels, test_texts) == test_labels)
    print(f"Learned {len(train_texts):,} posts. Right on {right:,} of {len(test_texts):,} others.")

    print("Accuracy by 3-fold cross-validation on the training posts:")
    for name, vectorizer in [
        ("counts", CountVectorizer()),
        ("tf-idf", TfidfVectorizer()),
        ("tf-idf without stop words", TfidfVectorizer(stop_words=options.stop_words or "english")),
    ]:
        scores = cross_val_score(make_pipeline(vectorizer, MultinomialNB()), train_texts, train_labels, cv=3)
        print(f"  {name}: {scores.mean():.1%}")


if __name__ == "__main__":
    # In a notebook, which sets sys.ps1, the command line is the kernel's. There, put your folder in the list.
    main([] if hasattr(sys, "ps1") else sys.argv[1:])
