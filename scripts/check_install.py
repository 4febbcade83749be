"""Use an installed Sweetbay as a stranger would: from several processes at once, and after a fork.

Run it with the Python of a fresh environment. It needs no file of the checkout.
"""

import multiprocessing
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import sweetbay

ROWS = {"please refund my invoice": "billing", "the app crashes on start": "bugs"}


def command(folder, words, given=""):
    done = subprocess.run(
        [Path(sys.executable).with_name("sweetbay"), *words.split()],
        input=given,
        capture_output=True,
        text=True,
        cwd=folder,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def use_everything(folder):
    Path(folder, "t.csv").write_text(
        "text,label\n" + "".join(f"{t} {n},{label}\n" for n in range(20) for t, label in ROWS.items())
    )
    command(folder, "train t.csv -o model")
    assert ",billing," in command(folder, "predict model", "a refund please\n")
    assert command(folder, "spell --fix", "the libary") == "the library"
    command(folder, "spam learn --db db --spam -", "Subject: pills\n\nBuy\n")
    assert (
        command(folder, "spam filter --db db", "Subject: hi\n\n") == "X-Sweetbay: unsure; score=0.500\nSubject: hi\n\n"
    )


def predict_many():
    assert set(model.predict(list(ROWS) * 20_000)) == set(ROWS.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        with ThreadPoolExecutor() as pool:
            list(pool.map(use_everything, [first, second]))
        command(first, "evaluate t.csv --model model --report report.html")
        model = sweetbay.load(Path(first, "model"))
    predict_many()
    (child := multiprocessing.get_context("fork").Process(target=predict_many)).start()
    child.join()
    assert child.exitcode == 0
    print(f"Sweetbay {sweetbay.__version__} works on Python {sys.version.split()[0]}.")
