"""`gputap view`, beside Perfetto's engine, beside `report`, and beside itself on a small trace."""
import http.client
import json
import math
import os
import random
import re
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness import GPUTAP, ROOT, Timer, Unavailable, expect_count, medians_of, run, target
from reading import generated

# Of the timeline, in a laptop's window.
PIXELS = 800
TILE_COLUMNS = 256


def in_browser(cache: Path, *traces: Path, scrolls: bool = False) -> dict[str, Any]:
    if not shutil.which("chromium") or not (ROOT / "node_modules/playwright-core").exists():
        raise Unavailable("Chromium or Playwright is missing; ./dev web-tools installs them")
    seen: dict[str, Any] = json.loads(run("node", ROOT / "bench/view_page.js", *["--scroll"][:scrolls],
                                          GPUTAP, "view", "--no-open", *traces, env={"XDG_CACHE_HOME": str(cache)}))
    return seen


def first_picture(scratch: Path, rounds: int) -> None:
    """From the command to the first picture, on the largest trace of 2, 4, 8... million events that Perfetto's engine loads"""
    engine = next(ROOT.glob("build-perfetto/**/trace_processor.wasm"), None)
    if not engine:
        raise Unavailable("Perfetto's engine is not here; ./dev perfetto fetches it")
    timer, events, theirs = Timer(scratch), 0, 0.0
    for count in (2**power * 1_000_000 for power in range(1, 8)):
        exported = scratch / f"{count}.pftrace"
        run(GPUTAP, "export", "-q", "-o", exported, generated(scratch / f"{count}.gputap", count))
        try:
            seconds = timer.seconds(str(count), "node", ROOT / "tests/perfetto_sql.js", engine.parent, exported,
                                    "select json_array(count(*)) from slice")
        except RuntimeError:
            print(f"  Perfetto's engine fails on {count:,} events")
            break
        finally:
            exported.unlink()
        expect_count(json.loads(timer.output[str(count)])[0][0][0], count)
        events, theirs = count, seconds
    print(f"  it loads {events:,} in {theirs:.1f} s and {timer.peak_mib[str(events)]:.0f} MiB")
    ours = medians_of([in_browser(scratch / f"cache{turn}", scratch / f"{events}.gputap") for turn in range(rounds)], "")
    target("time over Perfetto's", ours["picture_s"] / theirs, 0.1)
    target("the server's and the page's memory over Perfetto's",
           (ours["server_mib"] + ours["page_mib"]) / timer.peak_mib[str(events)], 0.2)


class Server:
    """Asks what the page asks, without a browser, whose start would hide the server's part."""

    def __init__(self, cache: Path, trace: Path) -> None:
        self.began = time.perf_counter()
        self.process = subprocess.Popen([GPUTAP, "view", "--no-open", trace], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                                        text=True, env={**os.environ, "XDG_CACHE_HOME": str(cache)})
        assert self.process.stdout
        self.url = urlsplit(self.process.stdout.readline().strip())
        self.wait_for("has_events")
        self.layout = json.loads(self.ask("layout"))
        self.draw(0, self.layout["end_ns"])
        self.picture_s = time.perf_counter() - self.began

    def ask(self, what: str, query: str = "") -> bytes:
        connection = http.client.HTTPConnection(self.url.netloc)
        connection.request("GET", f"/api/{what}?{self.url.query}{query}")
        reply = connection.getresponse()
        if reply.status != 200:
            raise RuntimeError(reply.read())
        return reply.read()

    def wait_for(self, *stages: str) -> float:
        while not all((state := json.loads(self.ask("state"))[0])[stage] for stage in stages):
            if state["error"]:
                raise RuntimeError(state["error"])
            time.sleep(min(0.5, (time.perf_counter() - self.began) / 50))
        self.layout = json.loads(self.ask("layout"))
        return time.perf_counter() - self.began

    def draw(self, begin: int, ns: int) -> float:
        """Milliseconds for every row of a view of which the page has nothing yet."""
        level = max(0, math.ceil(math.log2(ns / PIXELS)))
        tiles = range((begin >> level) // TILE_COLUMNS, (begin + ns >> level) // TILE_COLUMNS + 1)
        rows = [track["first_row"] + 2 * depth for track in self.layout["tracks"] for depth in range(track["rows"])]
        began = time.perf_counter()
        self.ask("tiles", f"&level={level}&rows={','.join(map(str, rows))}&tiles={','.join(map(str, tiles))}")
        return 1000 * (time.perf_counter() - began)

    def pan(self, ns: int, rng: random.Random) -> float:
        ns = min(ns, self.layout["end_ns"])
        return self.draw(rng.randrange(self.layout["end_ns"] - ns + 1), ns)

    def stop(self) -> float:
        """Its greatest memory, in MiB."""
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        self.process.terminate()
        self.process.wait()
        return int(peak[0]) / 1024


def large_view(scratch: Path, rounds: int) -> None:
    """A job of 100 million events, or of GPUTAP_VIEW_EVENTS, beside its report and beside one of a million"""
    events = int(os.environ.get("GPUTAP_VIEW_EVENTS", 100_000_000))
    trace, timer, cache = generated(scratch / "large.gputap", events, 0), Timer(scratch), scratch / "cache"
    report_s = timer.seconds("report", GPUTAP, "report", trace)
    large = Server(cache, trace)
    whole_s = large.wait_for("has_model", "has_report")
    expect_count(sum(track["count"] for track in large.layout["tracks"] if track["kind"] in ("stream", "calls")), events)
    cached = sum(file.stat().st_size for file in cache.glob("*/*"))
    print(f"  {events:,} events: {trace.stat().st_size / 1e9:.2f} GB, and {cached / 1e9:.2f} GB of cache")
    print(f"  report {report_s:.1f} s; first picture {large.picture_s:.1f} s; with findings, steps and stacks {whole_s:.1f} s")
    small = Server(cache, generated(scratch / "small.gputap", 1_000_000, 0))
    small.wait_for("has_model", "has_report")
    rng, ratios = random.Random(1), []
    for ns in (10**power for power in range(3, len(str(large.layout["end_ns"])) + 1)):
        pairs = [(large.pan(ns, rng), small.pan(ns, rng)) for _ in range(10 * rounds)]
        ours, theirs = (statistics.median(side) for side in zip(*pairs))
        print(f"  a view of {ns / 1e9:>9g} s: {ours:6.2f} ms, and on a million {theirs:6.2f} ms")
        ratios.append(ours / theirs)
    small.stop()
    peak_mib = large.stop()
    later = []
    for _ in range(rounds):
        again = Server(cache, trace)
        again.ask("report")
        later.append({"later opening": time.perf_counter() - again.began})
        again.stop()
    later_s = medians_of(later, "s")["later opening"]
    target("first picture over the report", large.picture_s / report_s, 1)
    target("a later opening over the first", later_s / large.picture_s, 0.01)
    target("the server's peak MiB", peak_mib, 1024)
    target("a pan or zoom over that on a million, at the worst depth", max(ratios), 2)


def scrolling(scratch: Path, rounds: int) -> None:
    """Frames while 1,024 ranks of 20,000 events scroll by, in Chromium without a GPU"""
    traces = [generated(scratch / f"rank{rank}.gputap", 20_000, rank) for rank in range(1024)]
    runs = [in_browser(scratch / "cache", *traces, scrolls=True) for _ in range(rounds)]
    print(f"  first picture {runs[0]['picture_s']:.1f} s, all of it {runs[0]['all_s']:.1f} s, in {runs[0]['server_mib']:.0f} MiB")
    frames = medians_of([{"median frame": each["frames_ms"][150], "95th percentile": each["frames_ms"][285]}
                         for each in runs], "ms")
    print(f"  frames of 300 that lacked a row: {' '.join(str(each['incomplete']) for each in runs)}")
    target("the 95th percentile over a frame at 60 Hz", frames["95th percentile"] / (1000 / 60), 2.05)
