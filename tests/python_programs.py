"""Python programs that drive a real runtime, written by the test that runs them."""
import sys
import textwrap
from pathlib import Path

from harness import ROOT, program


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
    frames = {(frame["process"], frame["id"]): frame for frame in recording.tables["frame"]}
    stack, number = [], row[column]
    while number:
        stack.insert(0, frames[row["process"], number])
        number = stack[0]["parent"]
    return stack
