"""The library is a guest in other people's programs: it leaves the process as it found it."""

import os
import platform

import pytest

SETTINGS = """
import csv, decimal, gc, locale, logging, multiprocessing, os, random, signal, socket, sys, threading, warnings
import chardet, numba, numpy as np, pandas, pyarrow as pa, scipy.sparse, sklearn.model_selection, sklearn.metrics
import sklearn.feature_extraction.text, threadpoolctl

def settings():
    mask = os.umask(0)
    os.umask(mask)
    return {
        "environment": dict(os.environ),
        "warnings": (list(warnings.filters), warnings.showwarning),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "folder and mask": (os.getcwd(), mask),
        "garbage": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "interpreter": (sys.getrecursionlimit(), sys.getswitchinterval(), sys.get_int_max_str_digits()),
        "hooks": (sys.excepthook, threading.excepthook, sys.displayhook, list(sys.path), list(sys.meta_path)),
        "streams": [(stream, stream.encoding, stream.errors) for stream in (sys.stdout, sys.stderr)],
        "logging": (logging.root.level, list(logging.root.handlers)),
        "locale": locale.setlocale(locale.LC_ALL),
        "decimals": decimal.getcontext().prec,
        "sockets": socket.getdefaulttimeout(),
        "processes": multiprocessing.get_start_method(allow_none=True),
        "csv": (csv.list_dialects(), csv.field_size_limit()),
        "random": (random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]),
        "numpy": (np.geterr(), np.get_printoptions()),
        "blas": {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()},
        "arrow": (pa.cpu_count(), pa.io_thread_count(), pa.default_memory_pool().backend_name),
        "numba": {name: repr(value) for name, value in vars(numba.config).items() if name.isupper()},
        "scikit-learn": sklearn.get_config(),
    }

before = settings()
import sweetbay as sb

texts = [f"{word} number {n} " * 30 for n in range(600) for word in ("spam", "ham")]
labels = [text.split()[0] for text in texts]
sb.MultinomialNB().fit(sb.TfidfVectorizer().fit_transform(texts), labels)
folder = sys.argv[1]
pandas.DataFrame({"text": texts, "label": labels})[:100].to_csv(f"{folder}/rows.csv", index=False)
sb.read(f"{folder}/rows.csv")
sb.Classifier().fit(texts[:100], labels[:100]).partial_fit(texts[:2], labels[:2]).save(f"{folder}/model")
sb.load(f"{folder}/model").explain(texts[0])
sb.evaluate(sb.Classifier(), texts[:100], labels[:100], folds=2)
with sb.SpamFilter(f"{folder}/mail.db") as spam_filter:
    spam_filter.check(b"Subject: hello\\n\\nthere")
for name in sb.__all__:
    getattr(sb, name)
print([name for name, value in settings().items() if value != before[name]])
"""

FREED = """
import numpy as np, sweetbay as sb
from pathlib import Path

def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6

sb.TfidfVectorizer().fit([f"word{n % 100} " * 100 for n in range(2000)])
before = resident_megabytes()
blocks = [np.ones(10_000_000, np.uint8) for _ in range(20)]
del blocks[:-1]  # If these came from the heap, the last one would hold them all there.
print(resident_megabytes() - before < 50)
"""

OTHER_HANDLER = """
import faulthandler, signal, sys
from sweetbay.compute.interrupts import uninterrupted

faulthandler.register(signal.SIGINT, sys.stdout)  # A handler in C, of which Python's `signal` knows nothing.
with uninterrupted():
    pass
signal.raise_signal(signal.SIGINT)
"""

EVERY_MODULE = """
import importlib, pkgutil, sweetbay
names = [module.name for module in pkgutil.walk_packages(sweetbay.__path__, "sweetbay.")]
modules = {name: importlib.import_module(name) for name in names if not name.endswith("__main__")}
print(type(modules["sweetbay.compute.logarithm"].quick_log).__name__)
"""


def test_no_setting_of_the_process_changes(python, tmp_path):
    assert python("-c", SETTINGS, tmp_path, NUMBA_NUM_THREADS="2") == "[]\n"


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc has these thresholds.")
def test_memory_that_the_host_frees_still_goes_back_to_the_system(python):
    assert python("-c", FREED, NUMBA_NUM_THREADS="2") == "True\n"


@pytest.mark.skipif(os.name != "posix", reason="needs sigaction")
def test_another_librarys_signal_handler_outlasts_an_update(python):
    assert "most recent call first" in python("-c", OTHER_HANDLER)


def test_every_module_imports_with_the_compiler_turned_off(python):
    assert python("-c", EVERY_MODULE, NUMBA_DISABLE_JIT="1") == "function\n"
