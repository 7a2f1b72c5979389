"""A daemon in a temporary home, and headless Chromium to look at its dashboard."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

# Chromium may reach nothing but loopback.
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--no-proxy-server", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1280,900"]


def little(*arguments):
    done = subprocess.run(["little", *map(str, arguments), "--json"], capture_output=True, text=True)
    assert done.returncode in (0, 3), done.stderr
    return json.loads(done.stdout)


@contextlib.contextmanager
def own_daemon():
    """Yields its home, which `little` then uses."""
    with tempfile.TemporaryDirectory(prefix="little-") as home:
        os.environ.update(LITTLE_HOME=home, LITTLE_SERVER="")
        little("daemon", "start")
        try:
            yield home
        finally:
            little("daemon", "stop")


class Page(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        super().__init__(service=Service(shutil.which("chromedriver")), options=options)

    def visit(self, view):
        self.get(f"{little('dashboard')['dashboard']}#/{view}")

    def until(self, expression):
        """The value of a JavaScript expression, once it is truthy."""
        script = f"try {{ return {expression} }} catch {{ return null }}"
        return WebDriverWait(self, 30, 0.05).until(lambda _: self.execute_script(script), expression)

    def shows(self, text):
        self.until(f"document.body.innerText.includes({json.dumps(text)})")

    def find(self, selector):
        return self.until(f"document.querySelector({json.dumps(selector)})")

    def button(self, text):
        return self.until(f"[...document.querySelectorAll('button')].find(b => b.textContent === {json.dumps(text)})")

    def errors(self):
        return [entry["message"] for entry in self.get_log("browser") if entry["level"] == "SEVERE"]
