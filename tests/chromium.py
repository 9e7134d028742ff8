"""A headless Chromium that makes no requests of its own."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

QUIET = ["background-networking", "component-update", "sync", "quic", "gpu"]


@contextmanager
def chromium():
    flags = [*(f"--disable-{name}" for name in QUIET), "--no-first-run"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
