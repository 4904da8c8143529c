"""The example codec's page, in headless Chromium, on files that the native program encoded."""

import functools
import shutil
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
PIXELS = """() => {
  const canvas = document.querySelector("canvas");
  return [...canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data];
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def site(tmp_path):
    return shutil.copytree(ROOT / "build/web", tmp_path / "site")


@pytest.fixture
def choose(browser, site):
    """Gives the page a file, and returns the page once it has an answer."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser.new_page() as page:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()

        def give(path):
            if page.url == "about:blank":
                page.goto(f"http://127.0.0.1:{server.server_port}/")
            page.locator("input").set_input_files(path)
            expect(page.get_by_role("status")).to_contain_text(f"{path.name}:", timeout=120_000)
            return page

        yield give
        server.shutdown()


@pytest.fixture
def encode(tmp_path):
    def call(pixels):
        image, file = tmp_path / "in.png", tmp_path / "image.lwic"
        Image.fromarray(pixels).save(image)
        subprocess.run([ROOT / "build/default/bin/codec", "encode", image, file], check=True)
        return file

    return call


def picture(*channels):
    y, x = np.mgrid[:40, :56]
    noise = np.random.default_rng(0).integers(0, 20, (40, 56, *channels))
    return (noise.T + (3 * x + 2 * y).T).T.astype(np.uint8)


def shows(page, pixels):
    wanted = np.array(Image.fromarray(pixels).convert("RGBA"))
    wanted[wanted[..., 3] == 0] = 0  # A canvas multiplies by alpha.
    return page.locator("canvas").is_visible() and page.evaluate(PIXELS) == wanted.ravel().tolist()


@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)])
def test_it_shows_the_pixels_that_were_encoded(choose, encode, channels):
    pixels = picture(*channels)
    if channels in ((2,), (4,)):
        pixels[..., -1] = 255 * (pixels[..., -1] % 2)
    assert shows(choose(encode(pixels)), pixels)


def test_a_browser_that_refuses_the_relaxed_module_shows_the_same(choose, encode, site):
    (site / "relaxed.wasm").write_bytes(b"\0asm\1\0\0\0\xfd")
    page = choose(encode(picture(3)))
    assert shows(page, picture(3))
    expect(page.get_by_role("status")).to_contain_text("on portable")


def test_it_opens_a_file_of_version_1(choose, tmp_path):
    frozen, png = ROOT / "tests/frozen/codec-v1-spikes.bin", tmp_path / "out.png"
    subprocess.run([ROOT / "build/default/bin/codec", "decode", frozen, png], check=True)
    assert shows(choose(frozen), np.array(Image.open(png)))


def test_it_names_what_is_wrong_with_a_file_and_goes_on(choose, encode, tmp_path):
    good = encode(picture())
    data = good.read_bytes()
    choose(good)
    for name, bad, cause in (
        ("empty", b"", "not a file of this codec"),
        ("short", data[:-1], "truncated"),
        ("flipped", data[:40] + bytes([data[40] ^ 1]) + data[41:], "damaged"),
    ):
        (tmp_path / name).write_bytes(bad)
        page = choose(tmp_path / name)
        expect(page.get_by_role("status")).to_contain_text(cause)
        expect(page.locator("canvas")).to_be_hidden()
    assert shows(choose(good), picture())
