"""Runs a JavaScript candidate in headless Chromium, and relays the protocol's lines to it.

    python -m knn_conformance.guest.browser FILE.js

FILE.js is loaded as a module, and may import files in or below its folder. It must set
`globalThis.knncheckAnswer` to a function from a request line to a reply line, as the starters do.
"""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
# Their installers leave these off PATH.
INSTALLED = (
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"%ProgramFiles%\Google\Chrome\Application\chrome.exe",
    r"%ProgramFiles(x86)%\Microsoft\Edge\Application\msedge.exe",
)
# No server listens there: the page's requests are answered from the candidate's folder.
ORIGIN = "http://knncheck.localhost"
OFFLINE = ["--disable-background-networking", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]


def find_browser() -> str | None:
    """The program that KNNCHECK_BROWSER names, or else the first Chromium on PATH or in a usual place."""
    chosen = os.environ.get("KNNCHECK_BROWSER")
    usual = [*BROWSERS, *map(os.path.expandvars, INSTALLED)]
    return next(filter(None, map(shutil.which, [chosen] if chosen else usual)), None)


def _serve_file(route: Any, folder: Path) -> None:
    url = route.request.url
    path = Path(os.path.normpath(folder / unquote(urlsplit(url).path).lstrip("/")))
    if url == f"{ORIGIN}/":
        route.fulfill(content_type="text/html", body="<!doctype html><meta charset=utf-8>")
    elif url.startswith(f"{ORIGIN}/") and folder in path.parents and path.is_file():
        route.fulfill(path=path)
    else:
        route.abort()


def _relay(page: Any, script: Path) -> None:
    page.on("console", lambda message: print(message.text, file=sys.stderr))
    page.on("pageerror", lambda error: print(error, file=sys.stderr))
    page.route("**/*", lambda route: _serve_file(route, script.parent))
    page.goto(f"{ORIGIN}/")
    page.evaluate("async url => { await import(url); }", f"{ORIGIN}/{quote(script.name)}")
    page.wait_for_function("typeof globalThis.knncheckAnswer === 'function'")
    for line in sys.stdin.buffer:
        reply = page.evaluate("line => knncheckAnswer(line)", line.decode())
        sys.stdout.buffer.write(reply.encode() + b"\n")
        sys.stdout.buffer.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description="Run a JavaScript candidate in headless Chromium.")
    parser.add_argument("script", type=Path, metavar="FILE.js")
    script = parser.parse_args().script.resolve()
    if not script.is_file():
        parser.error(f"{script} is not a file")
    executable = find_browser()
    if executable is None:
        parser.error("no Chromium was found: install one on PATH, or name it in KNNCHECK_BROWSER")
    try:
        from playwright.sync_api import Error, sync_playwright
    except ImportError:
        parser.error("Playwright is not installed: python -m pip install playwright")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox does not start as root.
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(
                executable_path=executable, chromium_sandbox=not is_root, args=OFFLINE
            )
            _relay(browser.new_page(), script)
        except Error as error:
            sys.exit(f"{script.name}: {error.message}")


if __name__ == "__main__":
    main()
