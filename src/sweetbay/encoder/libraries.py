"""The libraries of the extra `sweetbay[encoder]`."""

import importlib
import os
from typing import Any


def library(name: str) -> Any:
    # Unless this is set before it starts, ONNX Runtime reports its use to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        return importlib.import_module(name)
    except ImportError:
        raise ImportError(f'An encoder needs {name}. In Sweetbay\'s folder, run: pip install ".[encoder]"') from None
