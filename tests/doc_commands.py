"""The shell commands of a Markdown page, and a way to run them as its reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    """The text of each such fenced block of `page`, a path from the repository's root."""
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (ROOT / page).read_text("utf-8"))


def shell_blocks(page):
    return blocks(page, "sh")


def not_printed(shown, printed):
    """The lines of `shown` that `printed` lacks, figures aside. An ellipsis marks a cut."""

    def plain(text):
        return re.sub(r"[\d.,]*\d", "0", " ".join(text.split()))

    printed = plain(printed)
    return [part for part in re.split("[\n…]", shown) if plain(part) not in printed]


def run_block(block, folder):
    """Its standard output. `python` and `stratafit` are those of this environment."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-e", "-c", block],
        cwd=folder,
        env=os.environ
        | {"PATH": path, "STRATAFIT_HOME": str(folder / ".stratafit"), "COLUMNS": "140"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{block}\n{done.stderr}"
    return done.stdout
