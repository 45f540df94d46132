"""The binary's exports, and a browser that reaches nothing but the viewers' own files."""

import functools
import http.server
import itertools
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def fixtures():
    return ROOT / "fixtures"


@pytest.fixture(scope="session")
def hardware():
    folder = Path(os.environ.get("WAVELENS_TRACES", ROOT.parent / "shared/traces")) / "real"
    if not folder.is_dir():
        pytest.skip("needs the hardware captures")
    return folder


@pytest.fixture
def export(tmp_path):
    names = itertools.count()

    def run(path, kind, *options):
        output = tmp_path / f"{next(names)}.{kind}"
        binary = os.environ.get("WAVELENS_BIN", ROOT / "target/debug/wavelens")
        subprocess.run([binary, "export", path, "--format", kind, "-o", output, *options], check=True)
        return output

    return run


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def browser(request):
    """Graphics in software are slow, so only a module that sets NEEDS_WEBGL gets them."""
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    needs_webgl = getattr(request.module, "NEEDS_WEBGL", False)
    flags += ["--enable-unsafe-swiftshader"] if needs_webgl else ["--disable-gpu", "--disable-software-rasterizer"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visit(browser, request):
    """Opens a web app's folder. A foreign request gets the answer for its last path segment, or is dropped."""
    opened = []

    def open_page(folder, answers):
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=folder))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        origin = f"http://127.0.0.1:{server.server_port}/"

        def route(route):
            answer = answers.get(route.request.url.rsplit("/", 1)[-1])
            if answer is not None:
                route.fulfill(body=answer, headers={"Access-Control-Allow-Origin": "*"})
            elif route.request.url.startswith(origin):
                route.continue_()
            else:
                route.abort()

        context = browser.new_context(service_workers="block", viewport={"width": 1500, "height": 950})
        context.set_default_timeout(120_000)
        context.route("**/*", route)
        page = context.new_page()
        opened.append((server, page))
        page.goto(origin)
        return page

    yield open_page
    for server, page in opened:
        if folder := os.environ.get("WAVELENS_SCREENSHOTS"):
            page.wait_for_timeout(2000)
            page.screenshot(path=Path(folder) / f"{request.node.name}.png")
        page.context.close()
        server.shutdown()
        server.server_close()
