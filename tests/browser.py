"""Real Chromium, and axe-core's check of what it shows."""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

AXE = Path(sys.prefix) / "node_modules" / "axe-core" / "axe.min.js"
needs_axe = pytest.mark.skipif(
    not AXE.exists(), reason=f"needs `npm install --no-save --prefix {sys.prefix} axe-core`"
)
PHONE = {"width": 390, "height": 844}


@contextmanager
def chromium():
    # A busy machine may be slow. Only a failing test waits this long.
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(program).exists():
            pytest.skip("needs Chromium, on the PATH or from `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=program)


def serious_faults(page):
    page.evaluate(AXE.read_text(encoding="utf-8"))
    return [
        (fault["id"], fault["nodes"][0]["html"])
        for fault in page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        if fault["impact"] in ("serious", "critical")
    ]


def fits_its_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
