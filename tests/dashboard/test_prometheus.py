"""/metrics, as Prometheus's own tools see it."""

import contextlib
import json
import os
import re
import socket
import subprocess
import time
import urllib.parse
import urllib.request
from pathlib import Path

from browsing import little

fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command) as process:
        try:
            yield
        finally:
            process.terminate()


def eventually(attempt):
    for _ in range(150):
        with contextlib.suppress(OSError, IndexError, AssertionError):
            return attempt()
        time.sleep(0.2)
    return attempt()


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def test_prometheus_scrapes_with_the_settings_in_the_docs(tmp_path):
    os.environ["LITTLE_SERVER"] = f"unix:{tmp_path}/little.sock"
    daemon, prometheus = free_address(), free_address()
    settings = re.search(r"```yaml\n(.*?)```", Path("docs/watching.md").read_text(), re.S)[1]
    settings = settings.replace("127.0.0.1:7412", daemon).replace("/etc/prometheus", str(tmp_path))
    (tmp_path / "prometheus.yml").write_text("global: {scrape_interval: 1s}\n" + settings)

    def value(expression):
        reply = json.load(fetch(f"http://{prometheus}/api/v1/query?query={urllib.parse.quote(expression)}"))
        return float(reply["data"]["result"][0]["value"][1])

    with running("littled", "--home", tmp_path, "--http", daemon):
        eventually(lambda: little("daemon", "status"))
        little("model", "new", "net", "--units", 20, "--family", "glass")
        steps = little("grad", "net", "--cost", "mean")["steps"]
        metrics = fetch(little("dashboard")["dashboard"].replace("/?", "/metrics?")).read()
        subprocess.run(["promtool", "check", "metrics"], input=metrics, check=True)
        with running("prometheus", f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data",
                     f"--web.listen-address={prometheus}"):
            assert eventually(lambda: value("up == 1")) == 1
            assert value("little_steps_total") == steps
            assert value("little_call_duration_seconds_count{method='SubmitJob'}") == 1
