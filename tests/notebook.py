"""Run code as a notebook would, without starting one."""

import sys


def run_cells(cells, monkeypatch, folder):
    """In one namespace that has no `__file__`, in an empty folder, and with the kernel's own arguments."""
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "argv", ["ipykernel_launcher.py", "-f", "kernel.json"])
    monkeypatch.setattr(sys, "ps1", "In : ", raising=False)  # Any interactive Python sets this.
    namespace = {"__name__": "__main__"}
    for cell in cells:
        exec(cell, namespace)
