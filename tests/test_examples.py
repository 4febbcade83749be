import re
import runpy
import sys
import tarfile
from pathlib import Path

import pytest
from sklearn.utils import Bunch

from tests.notebook import run_cells

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs an example as a notebook's cell, or as a script if it is given arguments."""

    def run(name, *arguments):
        if arguments:
            monkeypatch.delattr(sys, "ps1", raising=False)
            monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
            runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        else:
            run_cells([(EXAMPLES / name).read_text("utf-8")], monkeypatch, tmp_path)
        return capsys.readouterr().out

    return run


def test_every_example_is_run_here_as_a_cell():
    run_as_cells = re.findall(r'run\("(\w+\.py)"\)', Path(__file__).read_text("utf-8"))
    assert set(run_as_cells) == {path.name for path in EXAMPLES.glob("*.py")}


def fractions(text):
    return re.findall(r"\d+/\d+", text)


def test_probability_problems(run):
    expected = ["1/20", "9/14", "1/11", "3/4", "9/25", "5/18", "1/3", "7/18", "1862/1917"]
    assert fractions(run("probability_problems.py")) == expected


def test_melons(run):
    expected = ["1/8", "1/24", "3/4", "5/8", "3/8", "3/4", "1/4", "40/67", "20/47", "16/25", "40/67", "625/968"]
    assert fractions(run("melons.py")) == expected


def test_iris(run):
    printed = run("iris.py")
    assert "144 of 150" in printed
    assert "[ 0 47  3]" in printed


def test_counts_and_tfidf(run):
    printed = run("counts_and_tfidf.py")
    for line in ["bird cat dog fish", "sums: 2 3 2 2", "brown 0.36388646", "dog 0.27674503", "the 0.42983441"]:
        assert line in printed


def test_first_look_gets_as_many_right_as_scikit_learn(run):
    ours, theirs = re.findall(r"(\d+) right", run("first_look.py"))
    assert ours == theirs != "0"


POSTS = {
    group: [f"the {word} and post {i}" for i in range(8)] for group, word in [("space", "orbit"), ("cars", "tyre")]
}


def test_newsgroups_from_one_folder(run, tmp_path):
    for group, posts in POSTS.items():
        (tmp_path / group).mkdir()
        for number, post in enumerate(posts):
            (tmp_path / group / str(number)).write_text(post)
    printed = run("newsgroups.py", tmp_path, "--stop-words", EXAMPLES / "stop_words.txt")
    assert "Right on 4 of 4" in printed
    assert printed.count("100.0%") == 3


def test_newsgroups_downloads_without_a_folder(run, monkeypatch):
    posts = Bunch(data=POSTS["cars"] + POSTS["space"], target=[0] * 8 + [1] * 8, target_names=["cars", "space"])
    monkeypatch.setattr("sklearn.datasets.fetch_20newsgroups", lambda subset: posts)
    assert "Right on 16 of 16" in run("newsgroups.py")


def test_newsgroups_from_the_archive(run, data, tmp_path):
    with tarfile.open(data / "raw" / "20news-bydate.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    assert "Right on 6,291 of 7,532" in run("newsgroups.py", next(tmp_path.rglob("*-train")).parent)


def test_spelling(run, tmp_path):
    assert re.search(r"adress +address +address", run("spelling.py"))
    (tmp_path / "corpus.txt").write_text("It is a necessary function.", "utf-16")
    assert re.search(r"nesesary +necessary +necessary\n", run("spelling.py", tmp_path / "corpus.txt"))
