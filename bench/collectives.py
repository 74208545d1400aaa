"""Reports on simulated jobs with tensor-, pipeline- and data-parallel groups; see make_ranks.cpp."""
import json
import random
from functools import partial
from pathlib import Path
from typing import Optional

from harness import BUILD, GPUTAP, Timer, expect_count, in_turns, run, target, total

RANKS = 1024


def simulated(folder: Path, ranks: int, steps: int, layers: int, seed: int, slow_rank: Optional[int]) -> list[Path]:
    folder.mkdir(exist_ok=True)
    run(BUILD / "bench/make_ranks", folder, ranks, steps, layers, seed, *([] if slow_rank is None else [slow_rank]))
    return sorted(folder.iterdir())


def stragglers(scratch: Path, rounds: int) -> None:
    """1,024 ranks and 10 steps, 20 times a round: even, and with a rank that is 10% slow"""
    def straggler_of(seed: int, slow_rank: Optional[int]) -> Optional[int]:
        late = json.loads(run(GPUTAP, "report", "--json", *simulated(scratch, RANKS, 10, 1, seed, slow_rank)))["straggler"]
        return None if late is None else int(late["rank"])

    slow_ranks = {seed: random.Random(seed).randrange(RANKS) for seed in range(20 * rounds)}
    missed = sum(straggler_of(seed, rank) != rank for seed, rank in slow_ranks.items())
    target(f"share of {len(slow_ranks)} slow ranks not found", missed / len(slow_ranks), 0.05)
    blamed = sum(straggler_of(len(slow_ranks) + seed, None) is not None for seed in slow_ranks)
    target(f"share of {len(slow_ranks)} even jobs with a straggler", blamed / len(slow_ranks), 0.02)


def thousand_ranks(scratch: Path, rounds: int) -> None:
    """One report on 1,024 ranks of 100,000 events each, and on 256"""
    timer = Timer(scratch)
    seconds = in_turns(rounds, "s", {
        f"{ranks} ranks": partial(timer.seconds, str(ranks), GPUTAP, "report", "--json",
                                  *simulated(scratch / str(ranks), ranks, 78, 8, 1, 77)) for ranks in (256, RANKS)})
    report = json.loads(timer.output[str(RANKS)])
    expect_count(total(report, "kernels"), RANKS * 78 * (8 * 8 * 9 + 12 + 2))
    if report["straggler"]["rank"] != 77:
        raise RuntimeError("the straggler is another rank")
    target("time over that of 256", seconds[f"{RANKS} ranks"] / seconds["256 ranks"], 4.5)
    target("peak MiB", timer.peak_mib[str(RANKS)], 2048)
