"""What a worker process does first. This file imports without NumPy."""

import os
import signal
import threading


def follow_the_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""
    from multiprocessing import parent_process

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
