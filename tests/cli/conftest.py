import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from sweetbay.cli.main import run

TICKETS = Path(__file__).parents[2] / "examples" / "made_up_tickets.csv"


@pytest.fixture
def sweetbay(capfd, monkeypatch, tmp_path):
    """Run a command in a scratch folder that has tickets.csv, and expect an exit status."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(TICKETS, "tickets.csv")

    def call(*arguments, status=0):
        found = run(
            [
                word
                for argument in arguments
                for word in (argument.split() if arguments[0] is argument else [str(argument)])
            ]
        )
        out, err = capfd.readouterr()
        assert found == status, err
        return SimpleNamespace(out=out, err=err)

    return call


@pytest.fixture
def trained(sweetbay):
    sweetbay("train tickets.csv --label team -o model")
    return sweetbay
