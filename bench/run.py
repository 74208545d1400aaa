"""Runs gputap and its peers in turns, and prints each result beside its target."""
import argparse
import sys
import tempfile
from pathlib import Path

import amd
import formats
import host
import nvidia
import production
import reading
import telemetry
from harness import Unavailable

BENCHMARKS = {benchmark.__name__: benchmark for benchmark in (
    host.ranges, host.generated_code, host.memory, host.flight_memory,
    reading.report, reading.group_by, reading.long_report, reading.distinct_names, reading.many_ranks,
    formats.import_kineto, formats.export,
    amd.hsa_dispatch, amd.rocprofiler_v2, amd.hsa_call, amd.hsa_memory,
    nvidia.torch_step, nvidia.generate, nvidia.launch,
    nvidia.jax_compilation, nvidia.cuda_memory, nvidia.counters, nvidia.thread_trace,
    production.duty, production.gpu_bound, production.graph_soak, production.cupti_costs, production.training_costs,
    telemetry.monitor, telemetry.watched_job, telemetry.scrapes)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; default: all")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    for name in arguments.names or BENCHMARKS:
        print(f"\n{name}: {BENCHMARKS[name].__doc__}")
        with tempfile.TemporaryDirectory() as scratch:
            try:
                BENCHMARKS[name](Path(scratch), arguments.rounds)
            except Unavailable as reason:
                print(f"  skipped: {reason}")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
