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
VIEW = (GPUTAP, "view", "--no-open")


def in_browser(*words: object, cache: object = "") -> Any:
    if not shutil.which("chromium") or not (ROOT / "node_modules/playwright-core").exists():
        raise Unavailable("Chromium or Playwright is missing; ./dev web-tools installs them")
    return json.loads(run("node", ROOT / "bench/view_page.js", *words, env={"XDG_CACHE_HOME": str(cache)}))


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
    ours = medians_of([in_browser("open", *VIEW, scratch / f"{events}.gputap", cache=scratch / f"cache{turn}")
                       for turn in range(rounds)], "")
    target("time over Perfetto's", ours["picture_s"] / theirs, 0.1)
    target("the server's and the page's memory over Perfetto's",
           (ours["server_mib"] + ours["page_mib"]) / timer.peak_mib[str(events)], 0.2)


class Server:
    """Asks what the page asks, without a browser, whose start would hide the server's part."""

    def __init__(self, cache: Path, trace: Path) -> None:
        self.began = time.perf_counter()
        self.process = subprocess.Popen([*VIEW, trace], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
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

    def draw(self, begin: int, end: int) -> float:
        """Milliseconds for every row of a view of which the page has nothing yet."""
        level = max(0, math.ceil(math.log2((end - begin) / PIXELS)))
        tiles = range((begin >> level) // TILE_COLUMNS, (end >> level) // TILE_COLUMNS + 1)
        rows = [track["first_row"] + 2 * depth for track in self.layout["tracks"] for depth in range(track["rows"])]
        began = time.perf_counter()
        self.ask("tiles", f"&level={level}&rows={','.join(map(str, rows))}&tiles={','.join(map(str, tiles))}")
        return 1000 * (time.perf_counter() - began)

    def any_view(self, ns: int, rng: random.Random) -> tuple[int, int]:
        begin = rng.randrange(max(self.layout["end_ns"] - ns, 1))
        return begin, min(begin + ns, self.layout["end_ns"])

    def widths(self) -> list[int]:
        """1 us, 10 us and so on, up to the whole."""
        return [10**power for power in range(3, len(str(self.layout["end_ns"])) + 1)]

    def cpu_s(self) -> float:
        clock = (~self.process.pid << 3) | 2  # clock_getcpuclockid, which Python lacks
        return time.clock_gettime(clock)

    def stop(self) -> float:
        """Its greatest memory, in MiB."""
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        self.process.terminate()
        self.process.wait()
        return int(peak[0]) / 1024


def pans(servers: list[Server], rounds: int) -> list[list[tuple[float, float]]]:
    """For each server and width: the milliseconds until the page has painted it, and those of the server alone."""
    rng, turns = random.Random(1), servers * rounds
    painted = in_browser("pan", json.dumps([(each.url.geturl(), [each.any_view(ns, rng) for ns in each.widths()])
                                            for each in turns]))
    served = [[each.draw(*each.any_view(ns, rng)) for ns in each.widths()] for each in turns]

    def medians(times: list[list[float]], first: int) -> list[float]:
        return [statistics.median(of_width) for of_width in zip(*times[first::len(servers)])]

    return [list(zip(medians(painted, at), medians(served, at))) for at in range(len(servers))]


def children_cpu_s() -> float:
    return os.times().children_user + os.times().children_system


def large_view(scratch: Path, rounds: int) -> None:
    """A job of 100 million events, or of GPUTAP_VIEW_EVENTS, beside its report and beside one of a million"""
    events = int(os.environ.get("GPUTAP_VIEW_EVENTS", 100_000_000))
    trace, timer, cache = generated(scratch / "large.gputap", events, 0), Timer(scratch), scratch / "cache"
    report_cpu_s = -children_cpu_s()
    report_s = timer.seconds("report", GPUTAP, "report", trace)
    report_cpu_s += children_cpu_s()
    large = Server(cache, trace)
    print(f"  CPU time: report {report_cpu_s:.1f} s; first picture {large.cpu_s():.1f} s")
    whole_s = large.wait_for("has_model", "has_report")
    expect_count(sum(track["count"] for track in large.layout["tracks"] if track["kind"] in ("stream", "calls")), events)
    cached = sum(file.stat().st_size for file in cache.glob("*/*"))
    print(f"  {events:,} events: {trace.stat().st_size / 1e9:.2f} GB, and {cached / 1e9:.2f} GB of cache")
    print(f"  report {report_s:.1f} s; first picture {large.picture_s:.1f} s; with findings, steps and stacks {whole_s:.1f} s")
    small = Server(cache, generated(scratch / "small.gputap", 1_000_000, 0))
    small.wait_for("has_model", "has_report")
    ours, theirs = pans([large, small], 3 * rounds)
    ratios = []
    for power, (page, alone) in enumerate(ours):
        small_page, small_alone = theirs[min(power, len(theirs) - 1)]
        print(f"  a view of {10**power / 1e6:>6g} s: {page:5.1f} ms, of which the server {alone:5.2f}; "
              f"on a million {small_page:5.1f} and {small_alone:5.2f}")
        ratios.append(page / small_page)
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
    runs = [in_browser("scroll", *VIEW, *traces, cache=scratch / "cache") for _ in range(rounds)]
    print(f"  first picture {runs[0]['picture_s']:.1f} s, all of it {runs[0]['all_s']:.1f} s, in {runs[0]['server_mib']:.0f} MiB")
    frames = medians_of([{"median frame": each["frames_ms"][150], "95th percentile": each["frames_ms"][285]}
                         for each in runs], "ms")
    print(f"  frames of 300 that lacked a row: {' '.join(str(each['incomplete']) for each in runs)}")
    target("the median frame over one at 60 Hz", frames["median frame"] / (1000 / 60), 1.05)
