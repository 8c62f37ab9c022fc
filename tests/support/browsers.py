"""Real headless browsers. A test asks for the fixture `open_page`, and runs once on each of `SCREENS`."""

import os
import shutil
from contextlib import ExitStack
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest

from support.needs import missing

TIMEOUT = 60_000
VIEWPORTS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 360, "height": 700}}
PROGRAMS = {
    "chromium": ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}

# Both browsers call their makers unless told not to. Playwright turns off most of that, and this the rest.
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.topsites.contile.enabled": False,
    "dom.push.connection.enabled": False,
    "extensions.blocklist.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.server": "",
    "toolkit.telemetry.unified": False,
    # Playwright loses track of a page that Back takes from this cache. In Chromium it turns it off itself.
    "browser.sessionhistory.max_total_viewers": 0,
    # These only save time: no spare process, and no second one when a page leaves about:blank.
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
}
FIREFOX_ENVIRONMENT = {
    "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1",  # or a released Firefox ignores services.settings.server
    "MOZ_CRASHREPORTER_DISABLE": "1",
}


class Screen(NamedTuple):
    browser: str
    size: str


def screens(usual, exhaustive=""):
    """Parameters from names such as "firefox-phone". The second lot runs only with --exhaustive."""
    marks = dict.fromkeys(usual.split(), ()) | dict.fromkeys(exhaustive.split(), (pytest.mark.exhaustive,))
    return [
        pytest.param(Screen(*name.split("-")), id=name, marks=[pytest.mark.slow, *more])
        for name, more in marks.items()
    ]


SCREENS = screens("chromium-desktop firefox-phone", "chromium-phone firefox-desktop")
on_phones = pytest.mark.parametrize("screen", screens("firefox-phone", "chromium-phone"))
on_desktops = pytest.mark.parametrize("screen", screens("chromium-desktop", "firefox-desktop"))
on_one_screen = pytest.mark.parametrize(
    "screen", screens("chromium-desktop", "chromium-phone firefox-desktop firefox-phone")
)
"""For a test that is not about layout. It runs on the other screens only with --exhaustive."""


def launch(playwright, name, dark=False):
    path = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
    if path is None:
        missing(f"{name.title()} is not on PATH")
    if name == "chromium":
        return playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)
    # This channel drives a stock Firefox, over WebDriver BiDi.
    return playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=path,
        firefox_user_prefs=FIREFOX_PREFERENCES
        | {"layout.css.prefers-color-scheme.content-override": 1 - dark},
        env=os.environ | FIREFOX_ENVIRONMENT,
    )


def go_back(page):
    """Press Back, without waiting. `page.go_back` never returns in Firefox."""
    page.evaluate("setTimeout(() => history.back())")


def low_contrast(page):
    """The visible texts whose contrast is below 4.5:1, by WCAG's formula, each with its own."""
    return page.evaluate(r"""() => {
        const pen = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
        const paint = (colour) => { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); };
        const paintBehind = (part) => {
            if (part.parentElement) paintBehind(part.parentElement);
            paint(getComputedStyle(part).backgroundColor);
            if (part.matches("text")) paint(getComputedStyle(part.parentNode.querySelector("rect")).fill);
        };
        const luminance = () => {
            const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
            const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((c) => linear(c / 255));
            return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
        };
        const ifLow = (part, text, style) => {
            if (!text?.trim()) return [];
            pen.globalAlpha = 1;
            paint("white");
            paintBehind(part);
            const behind = luminance();
            pen.globalAlpha = style.opacity;
            paint(part.matches("text") ? style.fill : style.color);
            const ratio = Math.max(luminance() / behind, behind / luminance());
            return ratio < 4.5 ? [`${text.trim().slice(0, 30)}: ${ratio.toFixed(2)}`] : [];
        };
        const low = [...document.body.querySelectorAll("*")].flatMap((part) => {
            if (!part.checkVisibility() || !part.getClientRects().length) return [];
            const own = [...part.childNodes].find((node) => node instanceof Text && node.data.trim());
            const text = part.matches("input[placeholder], select") ? part.localName : own?.data;
            return [
                ...ifLow(part, text, getComputedStyle(part)),
                ...ifLow(part, part.placeholder, getComputedStyle(part, "::placeholder")),
            ];
        });
        return [...new Set(low)];
    }""")


@pytest.fixture(params=SCREENS)
def screen(request):
    return request.param


@pytest.fixture(scope="module")
def browsers():
    """Gives the browser of a name, started on first use.

    It ends with the module, because Playwright's event loop would break other tests' `asyncio.run`.
    """
    if not find_spec("playwright"):
        missing("playwright is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT)
    with sync_playwright() as playwright, ExitStack() as started:
        yield cache(lambda name, dark: started.enter_context(launch(playwright, name, dark)))


@pytest.fixture
def open_page(browsers, screen):
    """`open_page(url)` opens a page for a new visitor, or with `beside=page` another tab of that visitor.

    The test fails if a page raises an error, breaks its security policy or asks anything of another host.
    """
    faults = []

    def watch(page, url):
        def check_request(request):
            if urlsplit(request.url).netloc not in ("", urlsplit(url).netloc):
                faults.append(f"a request for {request.url}")

        def check_message(message):
            # Chromium logs an error for each failed request, which a test may well intend.
            if message.type == "error" and not message.text.startswith("Failed to load resource"):
                faults.append(message.text)

        page.on("pageerror", lambda error: faults.append(f"{error}\n{error.stack}"))
        page.on("console", check_message)
        page.on("request", check_request)

    with ExitStack() as visitors:

        def open_page(url, *, scheme="light", beside=None):
            # Playwright can't set a Firefox page's colour scheme, so a dark one costs another process.
            firefox = screen.browser == "firefox"
            browser = browsers(screen.browser, firefox and scheme == "dark")
            settings = {"viewport": VIEWPORTS[screen.size], "color_scheme": scheme}
            visitor = beside.context if beside else visitors.enter_context(browser.new_context(**settings))
            visitor.set_default_timeout(TIMEOUT)
            page = visitor.new_page()
            watch(page, url)
            page.goto(url)
            return page

        yield open_page
    assert not faults, "\n".join(faults)
