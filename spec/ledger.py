"""The list of what Stratafit made in a home, which may be a folder full of the user's files.

Only what is on the list is overwritten or deleted. Paths that hold a random id need no entry.
"""

import os
from pathlib import Path

from .errors import InputError

LEDGER = "made-by-stratafit.txt"


def made(root: Path) -> set[Path]:
    return {root / line for line in _written(root) or _made_before_the_ledger(root)}


def claim(root: Path, path: Path) -> None:
    """Lists `path` before it is written. Whatever is there already is somebody else's."""
    is_taken = os.path.lexists(path)  # asked first: another process may be claiming it too
    if path in made(root):
        return
    if is_taken:
        raise InputError(
            f"Stratafit needs {path} for itself, and did not make what is there. Move that away, "
            "or set STRATAFIT_HOME to another folder."
        )
    lines = [] if _written(root) else _made_before_the_ledger(root)
    with (root / LEDGER).open("a", encoding="utf-8") as ledger:
        # Each entry opens its line, so one that a full disk cut short spoils no other.
        ledger.write("".join(f"\n{line}" for line in [*lines, path.relative_to(root)]))


def _written(root: Path) -> list[str]:
    ledger = root / LEDGER
    return ledger.read_text("utf-8", "replace").split("\n")[1:] if ledger.exists() else []


def _made_before_the_ledger(root: Path) -> list[str]:
    """Release 0.1.0 kept no list, but left a lock file for each store and model that it wrote."""
    patterns, found = [], []
    for lock in root.glob("locks/*.lock"):
        kind, _, name = lock.stem.partition("-")
        if kind == "mlflow":
            patterns += ["mlflow.db", "location", "logs/mlflow.log"]
        elif kind == "prefect":
            files = ("prefect.db", "unfinished", "shared_port", "memo_store.toml")
            patterns += [f"prefect/{file}" for file in files]
            patterns += ["logs/prefect.log", "logs/prefect-brief.log", "cache/prefect-ui"]
        elif kind == "run":
            found.append(root / "work" / f"{name}.stratafit")
            reports = f"reports/{name}"
            for result in root.glob(f"{reports}/v[0-9]*.json"):
                found += [result, result.with_suffix(".html")]
            patterns += [f"{reports}/remedies.json", f"warehouse/{name}.duckdb", f"demo/{name}.csv"]
            patterns += [f"{f}/.stratafit-????????" for f in (reports, "snapshots", "warehouse")]
        patterns += [f"locks/{lock.name}", f"cache/catalogs/{name}.json"]
    found += [path for pattern in patterns for path in root.glob(pattern)]
    return sorted({str(path.relative_to(root)) for path in found})
