import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from runners import need

SOFTWARE_GPU = [
    "--enable-unsafe-webgpu",
    "--enable-unsafe-swiftshader",
    "--use-angle=swiftshader",
    "--use-webgpu-adapter=swiftshader",
    "--disable-gpu-watchdog",
]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Page:
    """A page of Chromium's, on the tests' folders. WebGPU is only for secure origins."""

    def __init__(self, page, root, port):
        self.page, self.root, self.port = page, root, port

    def visit(self, folder, name=""):
        self.page.goto(f"http://127.0.0.1:{self.port}/{folder.relative_to(self.root)}/{name}")

    def __getattr__(self, name):
        return getattr(self.page, name)


@pytest.fixture(scope="session")
def page(tmp_path_factory):
    chromium = shutil.which("chromium")
    need("chromium", chromium)
    from playwright.sync_api import sync_playwright

    root = tmp_path_factory.getbasetemp()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=root))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=SOFTWARE_GPU)
        yield Page(browser.new_page(), root, server.server_port)
        server.shutdown()
