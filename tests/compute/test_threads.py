import os

import pytest

from sweetbay.compute.threads import in_threads, split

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
