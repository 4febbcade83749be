import os
import threading
import time
from itertools import pairwise

import pytest

from sweetbay.compute.threads import in_threads, set_threads, split, thread_count

EVERYTHING = """
import hashlib, numpy as np, sweetbay as sb
rng, digest = np.random.default_rng(0), hashlib.sha256()
texts = [" ".join(f"w{n}" for n in rng.zipf(1.3, 60)) for _ in range(6000)]
y, weights = rng.integers(0, 5, 60000), rng.random(60000)
vectorizer = sb.TfidfVectorizer(ngram_range=(1, 2), max_features=50000)
X = vectorizer.fit_transform(texts)
results = [X.data, X.indices, vectorizer.transform(texts).data, vectorizer.get_feature_names_out().astype(str)]
for model in sb.MultinomialNB(), sb.ComplementNB(norm=True), sb.BernoulliNB(), sb.GaussianNB():
    results.append(model.fit(X, y[:6000], weights[:6000]).predict_joint_log_proba(X))
results.append(sb.Classifier().fit(texts, y[:6000]).predict_proba(texts))
X = rng.random((60000, 30)) * 5
for model in sb.MultinomialNB(), sb.GaussianNB(), sb.CategoricalNB():
    results.append(model.fit(X, y, weights).predict_proba(X))
results.append(sb.Classifier().fit(X, y).predict_proba(X))
for result in results:
    digest.update(result.tobytes())
print(digest.hexdigest())
"""

FORKED = """
import os, threading, time
from sweetbay.compute.threads import in_threads
def threads_used():
    return len(set(in_threads(lambda _: time.sleep(0.02) or threading.get_ident(), range(20))))
threads_used()
if os.fork() == 0:
    print(threads_used(), flush=True)
    os._exit(0)
os.wait()
"""


def test_results_are_the_same_bit_for_bit_on_any_number_of_threads(python):
    assert len({python("-c", EVERYTHING, NUMBA_NUM_THREADS=threads) for threads in "125"}) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_its_own_threads(python):
    assert python("-c", FORKED, NUMBA_NUM_THREADS="2") == "2\n"


def test_work_still_runs_while_the_interpreter_exits(python):
    code = "import atexit, sweetbay.compute.threads as t; atexit.register(lambda: print(t.in_threads(abs, [-1, -2])))"
    assert python("-c", code, NUMBA_NUM_THREADS="2") == "[1, 2]\n"


def test_calls_nest():
    assert in_threads(lambda n: sum(in_threads(abs, range(n))), range(20)) == [n * (n - 1) // 2 for n in range(20)]


def test_an_error_in_a_task_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda n: 1 / (n - 50), range(100))


@pytest.mark.parametrize(("length", "work"), [(0, 0), (1, 1e9), (1000, 1e7), (7, 1e12)])
def test_cuts_cover_the_range_once(length, work):
    assert [i for cut in split(length, work) for i in range(length)[cut]] == list(range(length))


def threads_used():
    return set(in_threads(lambda _: time.sleep(0.01) or threading.get_ident(), range(12)))


@pytest.fixture
def default_threads(monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    before = set_threads(None)
    yield
    set_threads(before)


def test_the_number_of_threads_can_be_changed_at_any_time(default_threads):
    for before, threads in pairwise([None, 2, 1, 4, 3]):
        assert set_threads(threads) == before
        assert len(threads_used()) == threads


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", True])
def test_a_wrong_number_of_threads_is_refused_and_changes_nothing(default_threads, threads):
    with pytest.raises(ValueError, match="whole number from 1 up"):
        set_threads(threads)
    assert set_threads(None) is None


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_threads_follow_a_change_of_affinity(default_threads):
    cores = os.sched_getaffinity(0)
    assert thread_count() == len(cores)
    set_threads(2)
    threads_used()
    try:
        os.sched_setaffinity(0, {min(cores)})
        assert in_threads(lambda _: time.sleep(0.01) or os.sched_getaffinity(0), range(6)) == [{min(cores)}] * 6
        set_threads(None)
        assert threads_used() == {threading.get_ident()}
    finally:
        os.sched_setaffinity(0, cores)
