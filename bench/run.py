"""Runs gputap and its peers in turns, and prints each result beside its target.

GPUTAP_KEEP_TRACES names a folder for the traces that they leave.
"""
import argparse
import importlib
import inspect
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Callable

from harness import Unavailable

Benchmark = Callable[[Path, int], None]


def find_benchmarks() -> dict[str, Benchmark]:
    """Each public function of (scratch, rounds). Files that do not use the harness are the programs that those run."""
    modules = [importlib.import_module(path.stem) for path in sorted(Path(__file__).parent.glob("*.py"))
               if path.name != Path(__file__).name and "\nfrom harness import" in path.read_text()]
    return {name: function for module in modules for name, function in vars(module).items()
            if inspect.isfunction(function) and function.__module__ == module.__name__ and not name.startswith("_")
            and list(inspect.signature(function).parameters) == ["scratch", "rounds"]}


BENCHMARKS = find_benchmarks()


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
            finally:
                for trace in Path(scratch).glob("*.gputap") if "GPUTAP_KEEP_TRACES" in os.environ else []:
                    shutil.copy(trace, os.environ["GPUTAP_KEEP_TRACES"])
        sys.stdout.flush()


if __name__ == "__main__":
    main()
