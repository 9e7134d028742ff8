"""Runs a server's own command: python -m stratafit.runtime.server_process MODULE ARGUMENTS...

It leads its own process group, and ends that group when its standard input closes.
"""

import gc
import os
import runpy
import signal
import sys
import threading


def _end_with_parent() -> None:
    # Both stores are SQLite, whose committed writes survive this.
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(200_000)  # imports make millions of objects and no garbage
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__")
