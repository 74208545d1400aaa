"""Python programs that drive a real runtime, written by the test that runs them."""
import sys
import textwrap
from pathlib import Path

import pytest
from harness import ROOT, program, run

FREE_THREADED = ["3.13t", "3.14t", "3.15t"]
VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14", "3.15", *FREE_THREADED]


def python_of(version):
    asked = "import sys; print('%d.%d' % sys.version_info[:2] + sys.abiflags, end='')"
    for path in (ROOT / f"build-pythons/{version}/bin/python", "/usr/bin/python3", sys.executable):
        if Path(path).exists() and run(path, "-c", asked).stdout == version:
            return path
    pytest.skip(f"there is no Python {version}; ./dev pythons fetches it where conda-forge has it")


class Program:
    def __init__(self, text, module="libopencl_module.so", name="job.py", python=sys.executable):
        self.path = Path(name).resolve()
        self.text = "import os, sys, time\nfrom scripted import run, words\n" + textwrap.dedent(text)
        self.path.write_text(self.text, encoding="utf-8")
        self.command = [python, "-B", self.path]
        self.env = {"PYTHONPATH": ROOT / "tests/programs", "SCRIPTED_MODULE": program(module)}

    def line(self, mark):
        return marked_line(self.text, mark)


def marked_line(text, mark):
    """The number of the line that ends in this comment."""
    number, = (number for number, line in enumerate(text.splitlines(), 1) if line.endswith("# " + mark))
    return number


def stack_of(recording, row, column="frame"):
    """Outermost first."""
    if "frame by id" not in recording.tables:
        recording.tables["frame by id"] = {(frame["process"], frame["id"]): frame for frame in recording.tables["frame"]}
    stack, number = [], row[column]
    while number:
        stack.append(recording.tables["frame by id"][row["process"], number])
        number = stack[-1]["parent"]
    return stack[::-1]


def places(stack):
    return [[frame["file"], frame["line"], frame["function"].split(".")[-1]] for frame in stack]


def kernels_of(recording):
    return sorted(recording.tables["dispatch"], key=lambda kernel: kernel["begin"])
