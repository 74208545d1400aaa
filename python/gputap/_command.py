"""Runs the command that the package holds."""
from __future__ import annotations

import subprocess
from pathlib import Path

TREE = Path(__file__).with_name("_tree")
COMMAND = TREE / "bin/gputap"


class Error(Exception):
    """gputap could not do it, and the message says why."""


class TraceWarning(UserWarning):
    """Something is missing from a trace, or was left out of it."""


def output_of(*arguments: str) -> str:
    done = subprocess.run([str(COMMAND), *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8",
                          errors="replace", check=False)
    if done.returncode != 0:
        raise Error(done.stderr.strip().removeprefix("gputap: ") or f"gputap ended with status {done.returncode}")
    return done.stdout
