"""How long the dashboard's largest pages take to draw, and what watchers cost a training."""

import argparse
import contextlib
import fcntl
import http.client
import os
import pty
import select
import sqlite3
import statistics
import struct
import subprocess
import termios
import threading
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from browsing import Page, little, own_daemon
from harness import machine, print_headings, print_row

WATCHERS = 20
MILLION = 10**6
SPIKE = 50
OBJECTIVE = "Chart.getChart(document.querySelector('canvas')).data.datasets[0].data"

# Runs in the page before its own scripts, and notes when the frame after a condition came true was painted.
STOPWATCH = """(function look() {
  try { if (%s) return requestAnimationFrame(() => setTimeout(() => window.drawn = performance.now())); } catch {}
  requestAnimationFrame(look);
})()"""


def seconds_to_draw(page, job, condition):
    script = page.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": STOPWATCH % condition})
    times = []
    for _ in range(3):
        page.get("about:blank")
        page.visit(f"job/{job}")
        times.append(page.until("window.drawn") / 1000)
    page.execute_cdp_cmd("Page.removeScriptToEvaluateOnNewDocument", script)
    return statistics.median(times), max(times)


def plant_curves(home, job, count):
    """A training keeps few points, so this puts one for every iteration in its place, with a single spike."""
    points = np.random.default_rng(0).uniform(1, 2, (count, 9))
    points[:, 0].view(np.uint64)[:] = np.arange(count)
    points[:, 1] = np.arange(count) / 1000
    points[count * 2 // 3, 2] = SPIKE
    little("daemon", "stop")
    with contextlib.closing(sqlite3.connect(f"{home}/little.db")) as store, store:
        store.execute("DELETE FROM curves WHERE job = ?", [job])
        rows = ((job, first, 200, points[first:first + 200].tobytes()) for first in range(0, count, 200))
        store.executemany("INSERT INTO curves VALUES (?, ?, ?, ?)", rows)


def time_pages(home, options):
    print_headings("Page", "Median seconds to draw", "Slowest")
    with Page() as page:
        little("model", "new", "dense", "--units", options.units, "--family", "glass", "--seed", 1)
        job = little("grad", "dense", "--cost", "mean", "--estimator", "score", "--error", 0.5, "--time", 5)["job"]
        print_row(f"Gradient, {options.units:,} dense units",
                  *seconds_to_draw(page, job, "document.querySelector('.map canvas, tbody tr')"))
        little("model", "new", "small", "--units", 2, "--family", "glass", "--seed", 1)
        result = little("train", "small", "--minimize", "mean", "--penalty", 1, "--save", "trained", "--batch", 16,
                        "--iterations", options.iterations)
        print_row(f"Training, {result['iterations']:,} iterations",
                  *seconds_to_draw(page, result["job"], f"{OBJECTIVE}.length"))
        plant_curves(home, result["job"], options.points)
        print_row(f"Training, {options.points:,} stored points",
                  *seconds_to_draw(page, result["job"], f"{OBJECTIVE}.length"))
        assert page.until(f"Math.max(...{OBJECTIVE}.map(point => point.high))") == SPIKE


def watch_in_terminals(job):
    os.environ["TERM"] = "xterm"
    terminals, processes = [], []
    for _ in range(WATCHERS):
        near, far = pty.openpty()
        fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        processes.append(subprocess.Popen(["little", "watch", str(job)], stdout=far))
        terminals.append(near)
        os.close(far)
    while terminals:
        for terminal in select.select(terminals, [], [])[0]:
            try:
                os.read(terminal, 1 << 16)
            except OSError:
                terminals.remove(terminal)
                os.close(terminal)
    assert all(process.wait() == 0 for process in processes)


def watch_as_pages(job):
    """Makes a page's requests at its pace, and draws nothing: the browsers are taken to be elsewhere."""
    url = urllib.parse.urlsplit(little("dashboard")["dashboard"])
    ended = threading.Event()

    def poll(delay):
        connection, seen, turn = http.client.HTTPConnection(url.netloc), 0, 0
        time.sleep(delay)
        while not ended.wait(0.7):
            for path in ["jobs?filter=train"] * (turn % 7 == 0) + [f"job?job={job}", f"curves?job={job}&seen={seen}"]:
                connection.request("GET", f"/data/{path}&{url.query}")
                reply = connection.getresponse().read()
            seen = int(reply.split(b":")[1].split(b",")[0])
            turn += 1

    for watcher in range(WATCHERS):
        threading.Thread(target=poll, args=[0.7 * watcher / WATCHERS]).start()
    little("job", "wait", job)
    ended.set()


def thread_seconds(daemon):
    """The CPU time of each thread of the daemon and of each watcher."""
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    seconds = {}
    for process in [daemon, *children]:
        with contextlib.suppress(OSError):
            for thread in Path(f"/proc/{process}/task").iterdir():
                seconds[thread.name] = int((thread / "schedstat").read_text().split()[0]) / 1e9
    return seconds


def share_beside_training(daemon, window=1.4):
    """Of all cores, in mid-run, leaving out the threads that compute. It is far steadier than wall time."""
    time.sleep(0.5)
    before = thread_seconds(daemon)
    time.sleep(window)
    shares = [(after - before.get(thread, 0)) / window for thread, after in thread_seconds(daemon).items()]
    return sum(share for share in shares if share < 0.1) / len(os.sched_getaffinity(0))


def time_watchers(home, options):
    random = np.random.default_rng(0)
    images = random.integers(0, 256, (10000, 28, 28), np.uint8)
    np.save(f"{home}/images", images)
    np.save(f"{home}/labels", images[:, 0, :10].argmax(1))
    little("data", "import", "images", f"{home}/images.npy", "--labels", f"{home}/labels.npy")
    little("model", "new", "net", "--units", 256, "--like", "images", "--seed", 1)
    manners = {"None": lambda job: None, f"{WATCHERS} terminals": watch_in_terminals,
               f"{WATCHERS} pages": watch_as_pages}
    seconds, shares = {name: [] for name in manners}, {name: [] for name in manners}
    daemon = little("daemon", "status")["pid"]
    for _ in range(options.repeats):
        for name, watch in manners.items():
            job = little("train", "net", "--classify", "images", "--save", "trained", "--seed", 1, "--detach",
                         "--epochs", options.epochs)["job"]
            with ThreadPoolExecutor() as pool:
                share = pool.submit(share_beside_training, daemon)
                watch(job)
            shares[name].append(share.result())
            seconds[name].append(little("job", "wait", job)["seconds"])
    print_headings("Watchers", "Median seconds to train", "Fastest", "Slowest", "Cost, %", "CPU beside it, %")
    for name, times in seconds.items():
        cost = statistics.median(np.divide(times, seconds["None"])) - 1
        print_row(name, statistics.median(times), min(times), max(times), f"{100 * cost:.1f}",
                  f"{100 * statistics.median(shares[name]):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["pages", "watchers"])
    parser.add_argument("--units", type=int, default=1024)
    parser.add_argument("--iterations", type=int, default=MILLION)
    parser.add_argument("--points", type=int, default=MILLION, help="a multiple of 200")
    parser.add_argument("--epochs", type=int, default=40)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print(machine())
    for name, measure in {"pages": time_pages, "watchers": time_watchers}.items():
        if options.only in (None, name):
            with own_daemon() as home:
                measure(home, options)


if __name__ == "__main__":
    main()
