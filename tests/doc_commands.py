"""The shell commands of a Markdown page, and a way to run them as its reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def shell_blocks(page):
    """The text of each ```sh block of `page`, a path from the repository's root."""
    return re.findall(r"(?ms)^```sh\n(.*?)^```$", (ROOT / page).read_text("utf-8"))


def run_block(block, folder):
    """Its standard output. `python` and `stratafit` are those of this environment."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-e", "-c", block],
        cwd=folder,
        env=os.environ | {"PATH": path, "STRATAFIT_HOME": str(folder / ".stratafit")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{block}\n{done.stderr}"
    return done.stdout
