import pytest

import sweetbay


def test_importing_loads_nothing_heavy(python):
    code = "import sys, sweetbay; sweetbay.probability; print({'numpy', 'numba', 'sklearn'} & set(sys.modules))"
    assert python("-c", code) == "set()\n"


def test_public_names_resolve_and_others_do_not():
    assert all(getattr(sweetbay, name).__name__.endswith(name) for name in sweetbay.__all__)
    with pytest.raises(AttributeError, match="NaiveBayes"):
        sweetbay.NaiveBayes  # noqa: B018
