"""`gputap` and `python -m gputap`, which become the command itself."""
import os
import signal
import sys
from pathlib import Path

from ._command import COMMAND


def main() -> None:
    # A recorded job would inherit what Python changes as it starts: these signals, and LC_CTYPE.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    settings = (each.partition(b"=") for each in Path("/proc/self/environ").read_bytes().split(b"\0"))
    os.execve(COMMAND, ["gputap", *sys.argv[1:]], {name: value for name, _, value in settings if name})


if __name__ == "__main__":
    main()
