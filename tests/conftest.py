import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from benchmarks import datasets

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Some tests import ONNX Runtime themselves.

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("SWEETBAY_EXAMPLES", "100")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if not datasets.DATA.is_dir():
        pytest.skip("needs the public data sets; set SWEETBAY_DATA to their folder")
    return datasets.DATA


@pytest.fixture(scope="session")
def news(data):
    return datasets.text_set("20newsgroups")


@pytest.fixture(scope="session")
def python():
    """Run Python in a new process, and return what it prints."""

    def run(*arguments, **environment):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def minilm():
    """The name of a real encoder, which is downloaded."""
    from sweetbay.encoder import finding

    try:
        finding._download(name := "Xenova/all-MiniLM-L6-v2")
    except (ImportError, ValueError) as error:
        pytest.skip(str(error))
    return name
