"""`loopctl screenshot`, with a real browser."""

import io
import socket
import sys

import pytest
from PIL import Image

from loopctl.core.errors import LoopctlError
from loopctl.screenshot import pictures
from tests.driver import gated
from tests.tools import needs

CHECK = "loopctl screenshot index.html --design design.png"
POLICY = f'[checks.design]\nrun = "{CHECK}"\n'


def page(left=20, more=""):
    box = f"position: absolute; left: {left}px; top: 10px; width: 40px; height: 30px"
    return {"index.html": f'<div id=logo style="{box}; background: #00f"></div>{more}'}


def picture(scale=1, size=(200, 100), box=(20, 10, 60, 40), colour="#00f"):
    image = Image.new("RGB", (size[0] * scale, size[1] * scale), "white")
    image.paste(colour, tuple(edge * scale for edge in box))
    return image


def png(image, name="design.png"):
    image.save(data := io.BytesIO(), "png")
    return {name: data.getvalue()}


def shot(box, *arguments, target="index.html", design="design.png", **options):
    return box.loopctl("screenshot", target, "--design", design, *arguments, **options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_regions_are_found_largest_first_and_light_grey_is_not_white():
    actual = picture(box=(20, 10, 60, 80))
    actual.paste("#f1f5f9", (150, 50, 160, 60))
    found = pictures.difference(picture(), actual)
    assert [(r.pixels, r.box) for r in found.regions] == [
        (1600, (20, 40, 60, 80)),
        (100, (150, 50, 160, 60)),
    ]
    assert (found.percent, found.picture.getpixel((30, 70))) == (8.5, (255, 0, 0))


@pytest.mark.parametrize(
    ("files", "arguments", "cause"),
    [
        ({"design.png": "no picture"}, (), "design.png cannot be read"),
        (png(picture()), ("--viewport", "120x100"), "200 pixels wide, which is not 1 to 4 times"),
    ],
)
def test_a_design_that_cannot_be_used_names_the_cause(box, files, arguments, cause):
    box.write(page() | files)
    done = shot(box, *arguments)
    assert done.code == 3 and cause in done.err


def test_without_a_browser_it_is_unverified_with_the_remedy(box):
    session = gated(box, POLICY + 'env = { CHROMIUM = "none" }\n', page() | png(picture()))
    reply = session.turn(page(21))
    assert not reply.blocked and "unverified" in reply.told
    assert "-m playwright install chromium" in reply.told


@needs("chromium")
def test_a_difference_can_be_acted_on_and_a_shrinking_one_is_progress(box):
    session = gated(box, POLICY, page() | png(picture()))
    reason = session.turn(page(120)).reason
    assert "2,400 pixels differ, 12.00%" in reason
    assert "40x30 at (120, 10): div#logo (40x30 at 120, 10)" in reason
    assert all(f"/{name}.png" in reason for name in ("design", "actual", "difference"))
    assert session.stop(page(30)).blocked and session.status.failed_fixes == 0
    assert session.stop(page(35)).blocked and session.status.failed_fixes == 1
    assert session.stop(page(20, "\n")).told == "loopctl: design passed."


@needs("chromium")
@pytest.mark.parametrize(
    ("design", "arguments"),
    [
        (picture(2), ()),
        (picture(2), ("--viewport", "200x100")),
        (picture(size=(40, 30), box=(0, 0, 40, 30)), ("--selector", "#logo")),
        (picture(box=(21, 10, 61, 40)), ("--threshold", "0.5")),
    ],
    ids=["twice the scale", "twice the viewport", "an element", "within the threshold"],
)
def test_designs_that_match(box, design, arguments):
    box.write(page() | png(design))
    done = shot(box, *arguments)
    assert done.code == 0, done.out + done.err


@needs("chromium")
def test_an_element_of_another_size_says_so(box):
    box.write(page() | png(picture(size=(51, 30), box=(0, 0, 51, 30))))
    assert "It is 40x30 pixels, and the design is 51x30" in shot(box, "--selector", "#logo").out


@needs("chromium")
def test_a_served_page_is_waited_for_held_still_and_its_server_ended(box):
    port = free_port()
    motion = "<style>@keyframes a { to { left: 99px } } #logo { animation: a 1s infinite }</style>"
    late = "<script>fetch('left').then(r => r.text()).then(x => logo.style.left = x)</script>"
    box.write(page(0, motion + late) | png(picture()) | {"left": "20px"})
    address, serve = f"http://127.0.0.1:{port}/", f"{sys.executable} -m http.server -b 127.0.0.1"
    done = shot(box, "--serve", f"({serve} {port} &); sleep 60", target=address)
    assert done.code == 0, done.out + done.err
    assert "nothing answers" in shot(box, target=address).err


def test_a_server_that_fails_is_a_failure_and_a_strangers_is_not_used(box):
    box.write(png(picture()))
    done = shot(
        box, "--serve", "echo no such module; false", target=f"http://127.0.0.1:{free_port()}"
    )
    assert done.code == 1 and "no such module" in done.out
    with socket.create_server(("127.0.0.1", 0)) as other:
        done = shot(box, "--serve", "true", target=f"http://127.0.0.1:{other.getsockname()[1]}")
    assert done.code == 3 and "another server already answers" in done.err


def test_a_viewport_that_is_no_size_and_a_missing_file_are_named(box):
    box.write(png(picture()))
    done = shot(box, "--viewport", "wide")
    assert done.code == 2 and "written like 1280x720" in done.err
    done = shot(box, target="localhost:5173")
    assert done.code == 1 and "There is no file localhost:5173. An address starts" in done.out


def test_without_the_extra_it_is_unverified_with_the_remedy(box, monkeypatch):
    monkeypatch.setitem(sys.modules, "loopctl.screenshot", None)
    done = shot(box)
    assert done.code == 3 and "'loopctl[screenshot] @ git+URL'" in done.err


def test_a_design_too_large_to_compare_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 10_000)
    picture().save(tmp_path / "design.png")
    with pytest.raises(LoopctlError, match="over 10,000 pixels"):
        pictures.load(tmp_path / "design.png")


@needs("chromium")
def test_a_named_scale_is_used_and_only_the_largest_regions_are_listed(box):
    design = picture(3)
    for left in range(0, 600, 90):
        design.paste("red", (left, 240, left + 9, 249))
    box.write(page() | png(design, "home@3x.png"))
    said = shot(box, design="home@3x.png").out
    assert "567 pixels differ, 0.32%, at 3 times the scale" in said
    assert said.count("- 3x3 at (") == 5 and "- and 2 smaller regions" in said


@needs("chromium")
def test_a_page_that_cannot_be_taken_says_why(tmp_path, monkeypatch):
    from loopctl.screenshot import browser

    def take(target, selector=None):
        wanted = browser.Shot(str(target), tmp_path, selector=selector)
        browser.capture(chromium, wanted, picture(), 1)

    monkeypatch.setattr(browser, "SELECTOR_SECONDS", 0.1)
    monkeypatch.setattr(browser, "QUIET_SECONDS", 0.01)
    counter = "<script>(function f(n) { a.innerText = n; requestAnimationFrame(f) })(0)</script>"
    (moving := tmp_path / "index.html").write_text(f"<p id=a></p>{counter}")
    address = f"http://127.0.0.1:{(port := free_port())}/absent"
    serve = f"{sys.executable} -m http.server -b 127.0.0.1 -d {tmp_path} {port}"
    with (
        pytest.raises(browser.PageError, match="while parsing css selector"),
        browser.serving(serve, address),
        browser.launched() as chromium,
    ):
        for arguments, cause in [
            ((moving, "#absent"), "No visible element matches #absent"),
            ((moving,), "It keeps changing"),
            ((address,), "The server answered 404"),
        ]:
            with pytest.raises(browser.PageError, match=cause):
                take(*arguments)
        take(moving, "p[")
