"""Runs programs side by side, one short turn at a time.

A virtual machine's speed drifts by a fifth within seconds, which hides a difference of 5% between whole runs.
Here all contenders meet the same drift. A program that finds BENCH_TURNS set waits before each part of its work:
it writes `r` to the pipe $BENCH_TURNS.ready and reads a byte from $BENCH_TURNS.go. After the last part it does
the same with `e`, so that nobody's exit disturbs a measurement.

Between its first turn and its last, it keeps the threads that launch on the core $BENCH_CORE. Left to move, they
are up to a third slower and twice as noisy. A collector's own threads stay free.
"""
import contextlib
import os
import select
import signal
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Mapping, Sequence

from harness import GPUTAP, figure, medians_of

CORE = str(max(os.sched_getaffinity(0)))


@dataclass
class Command:
    words: Sequence[object]
    env: Mapping[str, str] = field(default_factory=dict)


def under_gputap(trace: Path, flags: str, command: Sequence[object]) -> Command:
    return Command([GPUTAP, "record", "-o", trace, *flags.split(), "--", *command])


class Player:
    def __init__(self, command: Command, prefix: Path, cleanup: contextlib.ExitStack) -> None:
        def pipe(suffix: str) -> int:
            path = prefix.with_suffix(suffix)
            path.unlink(missing_ok=True)
            os.mkfifo(path)
            descriptor = os.open(path, os.O_RDWR)
            cleanup.callback(os.close, descriptor)
            return descriptor

        self.ready, self.go = pipe(".ready"), pipe(".go")
        self.log = prefix.with_suffix(".log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen([str(word) for word in command.words], stdout=log, stderr=log, start_new_session=True,
                                            env={**os.environ, **command.env, "BENCH_TURNS": str(prefix), "BENCH_CORE": CORE})
        cleanup.callback(self.stop)

    def wants_a_turn(self) -> bool:
        while not select.select([self.ready], [], [], 1)[0]:
            if self.process.poll() is not None:
                raise RuntimeError(f"{self.process.args!r} ended early:\n{self.output()}")
        return os.read(self.ready, 1) == b"r"

    def proceed(self) -> None:
        os.write(self.go, b"g")

    def output(self) -> str:
        self.process.wait()
        return self.log.read_text(errors="replace")

    def stop(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def _play(scratch: Path, commands: Sequence[Command]) -> list[tuple[str, list[float]]]:
    """Each one's output, and the seconds of each of its turns."""
    with contextlib.ExitStack() as cleanup:
        players = [Player(command, scratch / f"player{index}", cleanup) for index, command in enumerate(commands)]
        seconds: dict[Player, list[float]] = {player: [] for player in players}
        waiting = [player for player in players if player.wants_a_turn()]
        while waiting:
            for player in list(waiting):
                begin = time.perf_counter()
                player.proceed()
                if not player.wants_a_turn():
                    waiting.remove(player)
                seconds[player].append(time.perf_counter() - begin)
            waiting = waiting[1:] + waiting[:1]
        for player in players:
            player.proceed()
        outputs = [player.output() for player in players]
    return list(zip(outputs, seconds.values()))


def side_by_side(scratch: Path, commands: Mapping[str, Command]) -> dict[str, str]:
    """Each command's output."""
    return {name: output for name, (output, _) in zip(commands, _play(scratch, list(commands.values())))}


def ratios_to_neighbours(scratch: Path, peer: Command, ours: Sequence[Command]) -> list[float]:
    """Each of ours gets a copy of the peer ahead of it. Gives the median ratio of their turns, which drift hardly moves."""
    seconds = [turns for _, turns in _play(scratch, [each for own in ours for each in (peer, own)])]
    return [statistics.median(own / theirs for theirs, own in zip(*pair)) for pair in zip(seconds[::2], seconds[1::2])]


def copies_side_by_side(scratch: Path, copies: int, unit: str,
                        contenders: Mapping[str, Callable[[int], Command]]) -> dict[str, list[float]]:
    """Each copy's figure, in us. Two processes of one program can differ by as much as gputap costs."""
    outputs = side_by_side(scratch, {f"{name} {copy}": make(copy) for copy in range(copies) for name, make in contenders.items()})
    figures = {name: [figure(outputs[f"{name} {copy}"], unit) for copy in range(copies)] for name in contenders}
    medians_of([{name: each[copy] for name, each in figures.items()} for copy in range(copies)], "us")
    return figures
