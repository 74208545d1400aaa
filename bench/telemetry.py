"""What watching the devices costs."""
import contextlib
import ctypes
import http.client
import importlib.util
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator, Sequence

from harness import BUILD, GPUTAP, ROOT, Unavailable, expect_count, medians_of, target

# What `nvidia-smi dmon -s pucm` shows, but for the video engines and BAR1.
DMON_FIELDS = "power,temperature,memory_temperature,utilization,memory_activity,clock,memory_clock,memory_used"


def need_nvidia_smi() -> None:
    if not os.path.exists("/dev/nvidiactl") or not shutil.which("nvidia-smi"):
        raise Unavailable("there is no NVIDIA GPU")


@contextlib.contextmanager
def running(folder: Path, *command: object) -> Iterator["subprocess.Popen[str]"]:
    folder.mkdir(exist_ok=True)
    with subprocess.Popen([str(word) for word in command], cwd=folder, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as process:
        try:
            yield process
        finally:
            process.kill()


def line_of(process: "subprocess.Popen[str]") -> str:
    assert process.stdout
    if line := process.stdout.readline():
        return line
    raise RuntimeError(f"{process.args!r} ended early")


def processes_in(folder: Path) -> list[int]:
    """gputap's modules are processes of their own, and not its children."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.readlink(process / "cwd") == str(folder):
                found.append(int(process.name))
    return found


def cpu_ms(pids: Sequence[int]) -> float:
    def of(pid: int) -> float:
        clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
        return time.clock_gettime(clock.value)

    return 1000 * sum(map(of, pids))


def monitor(scratch: Path, rounds: int) -> None:
    """CPU time for a sample a second, of all processes, side by side"""
    need_nvidia_smi()
    seconds = 4
    commands: dict[str, list[object]] = {"gputap": [GPUTAP, "monitor", "-e", DMON_FIELDS],
                                         "nvidia-smi dmon": ["nvidia-smi", "dmon", "-s", "pucm"]}
    with contextlib.ExitStack() as cleanup:
        for name, command in commands.items():
            cleanup.enter_context(running(scratch / name, *command))
        time.sleep(2.5)
        pids = {name: processes_in(scratch / name) for name in commands}
        spent = [{name: cpu_ms(pids[name]) for name in commands}]
        for _ in range(rounds):
            time.sleep(seconds)
            spent.append({name: cpu_ms(pids[name]) for name in commands})
    medians_of(spent[:1], "ms to start")
    each = medians_of([{name: (after[name] - before[name]) / seconds for name in commands}
                       for before, after in zip(spent, spent[1:])], "ms a sample")
    target("gputap over nvidia-smi dmon", each["gputap"] / each["nvidia-smi dmon"], 1)


def watched_job(scratch: Path, rounds: int) -> None:
    """A second of matrix products, with all fields read once a second and without"""
    need_nvidia_smi()
    if not importlib.util.find_spec("torch"):
        raise Unavailable("PyTorch is not installed")
    with running(scratch, sys.executable, "-W", "ignore", ROOT / "bench/products.py") as job, \
            running(scratch, GPUTAP, "monitor", "-e", "all") as watcher:
        def seconds(is_watched: bool) -> float:
            assert job.stdin
            watcher.send_signal(signal.SIGCONT if is_watched else signal.SIGSTOP)
            print(file=job.stdin, flush=True)
            return float(line_of(job))

        for _ in range(4):
            seconds(True)
        # In this order, the card's warming up cancels out.
        turns = [[seconds(is_watched) for is_watched in (False, True, True, False)] for _ in range(rounds)]
    medians_of([{"alone": (a + d) / 2, "watched": (b + c) / 2} for a, b, c, d in turns], "s")
    target("percent slower", statistics.median(100 * ((b + c) / (a + d) - 1) for a, b, c, d in turns), 0.5)


def scrapes(scratch: Path, rounds: int) -> None:
    """100,000 scrapes from 50 connections; resident memory of the server with its modules"""
    connections, parts = 50, 10
    modules = [] if os.path.exists("/dev/nvidiactl") else ["--module", BUILD / "tests/librdc_module.so"]
    with running(scratch / "server", GPUTAP, "serve", "--listen", 0, "--interval", "100ms", *modules) as server:
        while not (address := re.search(r"http://(\S+)/metrics", line_of(server))):
            pass
        clients = [http.client.HTTPConnection(address[1]) for _ in range(connections)]

        def whole_replies(client: http.client.HTTPConnection) -> int:
            count = 0
            for _ in range(100_000 // connections // parts):
                client.request("GET", "/metrics")
                reply = client.getresponse()
                count += b"\ngputap_gpu_power_watts{" in reply.read() and reply.status == 200
            return count

        replies, mib, begin = 0, [], time.perf_counter()
        with ThreadPoolExecutor(connections) as threads:
            for _ in range(parts):
                replies += sum(threads.map(whole_replies, clients))
                pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in processes_in(scratch / "server"))
                mib.append(pages * os.sysconf("SC_PAGESIZE") / 2**20)
        print(f"  {replies} whole replies in {time.perf_counter() - begin:.1f} s, for {cpu_ms([server.pid]):.0f} ms of CPU time")
    expect_count(replies, 100_000)
    print("  MiB after each 10,000:", *(f"{each:.2f}" for each in mib))
    target("memory at the end over that after 10,000", mib[-1] / mib[0], 1.02)
