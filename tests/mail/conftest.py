import random

import pytest

from sweetbay import SpamFilter

WORDS = {
    True: "cheap pills offer winner free money casino prize",
    False: "team lunch meeting agenda notes review draft budget",
}


@pytest.fixture(scope="session")
def message():
    def make(number, spam):
        words = " ".join(random.Random(number).choices(WORDS[spam].split(), k=60))
        return f"From: a@example.org\nSubject: {words[:20]}\nMessage-ID: <{number}@a.org>\n\n{words}\n".encode()

    return make


@pytest.fixture
def trained(tmp_path, message):
    with SpamFilter(tmp_path / "spam.db") as spam_filter:
        for number in range(120):
            spam_filter.learn(message(number, number % 2 == 0), spam=number % 2 == 0)
        yield spam_filter
