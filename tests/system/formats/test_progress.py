"""The line that long work shows on a terminal."""
import os
import pty
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from harness import BUILD, GPUTAP, run


def read_to_end(descriptor):
    text = b""
    # A terminal's end is an error.
    with suppress(OSError), open(descriptor, "rb", buffering=0) as file:
        while part := file.read(4096):
            text += part
    return text.decode()


def said_by_a_held_export(ours, theirs):
    command = [GPUTAP, "export", "-f", "chrome", "-o", "-", "events.gputap"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as export, ThreadPoolExecutor() as pool:
        os.close(theirs)
        said = pool.submit(read_to_end, ours)
        export.stdout.read(1)
        time.sleep(0.4)
        assert export.stdout.read().rstrip().endswith(b"}") and export.wait() == 0
    return said.result()


@pytest.mark.skipif(not (BUILD / "bench/make_events").exists(), reason="a sanitized build has no make_events")
def test_only_a_terminal_sees_progress_and_it_is_erased():
    run(BUILD / "bench/make_events", "200000", "events.gputap")
    said = said_by_a_held_export(*pty.openpty())
    shares = [int(share) for share in re.findall(r"\rgputap: exporting, (\d+)%", said)]
    assert shares == sorted(shares) != [] and shares[-1] <= 100 and f"{shares[-1]}%\r\x1b[K" in said
    assert "\r" not in said_by_a_held_export(*os.pipe())
