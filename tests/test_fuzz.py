from pathlib import Path

from hypothesis import settings


def test_broken_input_stays_within_bounds(python, tmp_path):
    rounds = 5 * settings().max_examples
    printed = python(Path(__file__).with_name("fuzz.py"), rounds, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path))
    assert printed == "done\n"
