"""Use the page of `tales web` as a visitor does, over a network that the test can cut."""

import http.client
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


def expect(subject):
    from playwright.sync_api import expect

    return expect(subject)


class Visitor:
    def __init__(self, page):
        self.page = page

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def sees(self, selector, text):
        expect(self[selector].last).to_contain_text(text)

    def has_played(self, *commands):
        expect(self[".command kbd"]).to_have_text(list(commands))

    def presses(self, name):
        self.clicks(self.page.get_by_role("button", name=name, exact=True))

    def clicks(self, control):
        """Having had time to see what is under the pointer, on the page that has the control."""
        control.wait_for()
        control.evaluate("() => { const now = Date.now; Date.now = () => now() + 1000; }")
        control.click()

    def leaves_by(self, name):
        """Press a button that starts a game. Until its page is there, the old one would pass for it."""
        before = self.page.url
        self.presses(name)
        expect(self.page).not_to_have_url(before)
        self["#game"].wait_for()

    def taps_twice(self, control, between):
        """The page's clock stands still, so this is a double tap however long `between` takes."""
        control.scroll_into_view_if_needed()
        box = control.bounding_box()
        self.page.clock.set_fixed_time(time.time() + 3600)
        self.page.mouse.click(*(spot := (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)))
        between()
        self.page.mouse.click(*spot)

    def starts(self, game):
        self["#search"].fill(game)
        self["#search"].press("Enter")
        self["#command"].wait_for()
        return self

    def types(self, *commands):
        """Without waiting for any answer."""
        self["#command"].wait_for()
        self["#command"].focus()
        for command in commands:
            self.page.keyboard.insert_text(command)
            self.page.keyboard.press("Enter")

    def plays(self, *commands):
        self.types(*commands)
        expect(self["#queue li"]).to_have_count(0)

    def watches(self, agent, steps):
        self.presses("Watch an agent")
        self["#agent"].select_option(agent)
        self["#steps"].press("Control+a")  # in Firefox, `fill` adds to a number that is there
        self.page.keyboard.type(str(steps))
        self.leaves_by("Watch")

    def sets_pace(self, key):
        """`Home` is the fastest, and `End` the slowest."""
        self["#pace"].press(key)

    def opens_map(self):
        if self["#show-map"].is_visible():
            self.clicks(self["#show-map"])
        self["#map svg"].wait_for()

    def can_see(self, locator):
        """It is on the screen, and nothing covers or clips its middle."""
        return locator.evaluate(
            """element => {
                const box = element.getBoundingClientRect();
                const onTop = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
                return element.contains(onTop);
            }"""
        )


class Network(ThreadingHTTPServer):
    """Passes requests on to `target()`. Its own address stays the same when the server is restarted."""

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url, self.target = f"http://127.0.0.1:{self.server_port}", target
        self.cut, self.lost, self.held = False, 0, 0
        self.slow_path, self.released = None, threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @contextmanager
    def losing_answers(self):
        """Requests still arrive, which is the case in which a retry could play a command twice."""
        self.cut = True
        yield
        self.cut = False

    @contextmanager
    def holding_answers(self, path):
        self.slow_path = path
        yield
        self.released.set()


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        network, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with suppress(OSError, http.client.HTTPException):
            connection = http.client.HTTPConnection(urlsplit(network.target()).netloc)
            connection.request(self.command, self.path, body, dict(self.headers))
            with connection.getresponse() as response:
                content = response.read()
            connection.close()
            if network.cut:
                network.lost += 1
                return
            if network.slow_path and network.slow_path in self.path:
                network.held += 1
                network.released.wait(120)
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_PUT = do_POST = relay
