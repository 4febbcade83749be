"""The `sweetbay` command: start quickly, and end with one line or none."""

import errno
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

import click

import sweetbay
from sweetbay.cli.output import say

_HOMES = {
    "train": "training",
    "predict": "predicting",
    "explain": "inspecting",
    "inspect": "inspecting",
    "evaluate": "evaluating",
    "audit": "auditing",
    "learn": "updating",
    "forget": "updating",
    "merge": "updating",
    "spell": "spelling",
    "spam": "mail",
}
_FAILURES = {"spell": 2, "spam": 3}  # Where the statuses below are answers.
_TRY_AGAIN = 75  # Makes a mail server keep the message.
_INTERRUPTED, _CLOSED_PIPE = 130, 141  # As a shell reports those signals.


class _WithoutPandas:
    """Arrow imports pandas if it can, which takes a fifth of a second. No command but those on a cluster needs it."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(_HOMES)

    def get_command(self, context: click.Context, name: str) -> Any:
        return getattr(import_module(f"sweetbay.cli.{_HOMES[name]}"), name) if name in _HOMES else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(sweetbay.__version__, prog_name="sweetbay")
def commands() -> None:
    """Sort texts and tables with naive Bayes. Start with: sweetbay train DATA -o MODEL"""


def run(arguments: Sequence[str]) -> int:
    """The exit status."""
    in_delivery = (
        "spam" in arguments[:1] and "filter" in arguments and not {"learn", "check", "explain"} & set(arguments[1:2])
    )
    failure = _TRY_AGAIN if in_delivery else _FAILURES.get(arguments[0] if arguments else "", 1)
    for_mail = failure > 2
    try:
        with commands.make_context("sweetbay", list(arguments) or ["--help"]) as context:
            status = commands.invoke(context) or 0
        sys.stdout.flush()
        return status
    except click.exceptions.Exit as leaving:
        return failure if in_delivery else leaving.exit_code  # Help is not the message.
    except KeyboardInterrupt:
        return failure if in_delivery else _INTERRUPTED
    except BrokenPipeError:
        return failure if for_mail else _CLOSED_PIPE
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "sweetbay"
        return _fail(f"{' '.join(error.format_message().split())} See {path} --help.", max(failure, 2))
    except OSError as error:
        if error.errno == errno.EBADF and not error.filename:
            return _fail("Standard input or output is closed.", failure)
        return _fail(
            f"{error.filename}: {error.strerror}." if error.filename else str(error.strerror or error), failure
        )
    except MemoryError:
        return _fail("There is not enough memory.", failure)
    except (ValueError, ImportError) as error:
        return _fail(str(error), failure)
    except Exception as error:
        if not for_mail:
            raise
        return _fail(repr(error), failure)  # Python's own status after a crash is 1, which means ham.


def main() -> NoReturn:
    _prepare_streams()
    if "--cluster" not in " ".join(sys.argv):
        sys.meta_path.insert(0, _WithoutPandas())
    if sys.argv[1:2] != ["spam"]:  # Leave as an error does, so that no draft of a file stays behind.
        for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
            if signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
                signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    gc.set_threshold(200_000)  # Importing Numba makes many objects and no garbage.
    bytes(30 << 20)  # Once glibc has freed a block this large, it reuses smaller ones, which saves page faults.
    status = run(sys.argv[1:])
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Else Python would try again as it exits, and change the status.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()
    sys.exit(status)


def _prepare_streams() -> None:
    """A closed stream gets a stand-in that fails when used, so that no file of ours is opened in its place."""
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_WRONLY))
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
        # Under PYTHONUNBUFFERED, a write that is cut short raises nothing.
        sys.stdout = os.fdopen(sys.stdout.fileno(), "w", 1, sys.stdout.encoding, closefd=False)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace" if stream is sys.stdin else "backslashreplace")


def _fail(message: str, status: int) -> int:
    say(f"Error: {message}")
    return status
