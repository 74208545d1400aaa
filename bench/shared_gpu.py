"""Many jobs on one GPU. They start up side by side, and each is measured alone while the others are stopped.

Importing and compiling take far longer than a few steps, so this is many times quicker than one job after another.
"""
import contextlib
import itertools
import os
import queue
import select
import signal
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from harness import run
from turns import Command, Player

# What the stopped jobs had queued is done by then.
DRAIN_SECONDS = 0.25
SECONDS_BETWEEN_ROUNDS = 6
LONGEST_TURN_SECONDS = 40


def busy_seconds() -> float:
    user, nice, system, _, _, *interrupts = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + sum(interrupts)) / os.sysconf("SC_CLK_TCK")


def wait_for_quiet() -> None:
    """A process that is ending cannot be stopped, and the kernel works on for a while to free its memory."""
    for _ in range(8):
        before = busy_seconds()
        time.sleep(DRAIN_SECONDS)
        if busy_seconds() - before < DRAIN_SECONDS / 2:
            return


@dataclass(order=True)
class Request:
    priority: tuple[int, int]
    command: Command = field(compare=False)
    gibibytes: float = field(compare=False)
    output: Future[str] = field(compare=False, default_factory=Future)


class Guest:
    def __init__(self, request: Request, prefix: Path) -> None:
        self.request, self.cleanup, self.has_had_turn = request, contextlib.ExitStack(), False
        self.player = Player(request.command, prefix, self.cleanup)

    def has_asked(self, seconds: float = 0) -> bool:
        return bool(select.select([self.player.ready], [], [], seconds)[0])

    def has_ended(self) -> bool:
        return self.player.process.poll() is not None

    def send(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.player.process.pid, number)

    def take_turn(self) -> None:
        self.has_had_turn = True
        self.send(signal.SIGCONT)
        os.read(self.player.ready, 1)
        self.player.proceed()
        deadline = time.monotonic() + LONGEST_TURN_SECONDS
        while not self.has_asked(0.05) and not self.has_ended():
            if time.monotonic() > deadline:
                self.player.stop()
        self.send(signal.SIGSTOP)
        self.player.proceed()

    def close(self) -> None:
        self.cleanup.close()
        self.request.output.set_result(self.player.output())


class SharedGpu(contextlib.AbstractContextManager["SharedGpu"]):
    """A job asks for its turn as in turns.py, and has only one."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._numbers = scratch, itertools.count()
        self._gibibytes = float(run("nvidia-smi", "--query-gpu=memory.free", "--format=csv,noheader,nounits").split()[0]) / 1024
        self._requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        self._waiting: list[Request] = []
        self._guests: list[Guest] = []
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def submit(self, command: Command, gibibytes: float, priority: int) -> Future[str]:
        """Gives the command's output, however it ends. The lowest priority starts first."""
        request = Request((priority, next(self._numbers)), command, min(gibibytes, self._gibibytes))
        self._requests.put(request)
        if self._done.is_set():
            self._refuse_requests()
        return request.output

    def _admit(self) -> None:
        while not self._requests.empty():
            self._waiting.append(self._requests.get())
        kept = 0.0
        for request in sorted(self._waiting):
            busy = sum(not guest.has_had_turn and not guest.has_asked() for guest in self._guests)
            taken = sum(guest.request.gibibytes for guest in self._guests)
            if busy < len(os.sched_getaffinity(0)) and taken + kept + request.gibibytes <= self._gibibytes:
                self._waiting.remove(request)
                self._guests.append(Guest(request, self._scratch / f"guest{request.priority[1]}"))
            else:
                # Else small jobs would keep a large one out until the end.
                kept = kept or request.gibibytes

    def _give_turns(self, ready: list[Guest]) -> None:
        for guest in self._guests:
            guest.send(signal.SIGSTOP)
        wait_for_quiet()
        for guest in ready:
            guest.take_turn()
        for guest in self._guests:
            guest.send(signal.SIGCONT)

    def _serve(self) -> None:
        next_round = 0.0
        try:
            while not self._done.wait(0.1):
                for guest in [guest for guest in self._guests if guest.has_ended()]:
                    self._guests.remove(guest)
                    guest.close()
                self._admit()
                ready = [guest for guest in self._guests if not guest.has_had_turn and guest.has_asked()]
                if ready and time.monotonic() > next_round:
                    self._give_turns(ready)
                    next_round = time.monotonic() + SECONDS_BETWEEN_ROUNDS
        finally:
            for guest in self._guests:
                guest.close()
            self._done.set()
            for request in self._waiting:
                self._requests.put(request)
            self._refuse_requests()

    def _refuse_requests(self) -> None:
        with contextlib.suppress(queue.Empty):
            while True:
                self._requests.get_nowait().output.set_exception(RuntimeError("it never started"))
