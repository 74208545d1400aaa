"""Starts a job's ranks, and kills them once it has had the GPU for long enough. usage: this RANKS SECONDS JOB [ARGUMENT]..."""
import os
import subprocess
import sys
import time
from pathlib import Path

count, seconds, *command = sys.argv[1:]
ranks = [subprocess.Popen([sys.executable, *command], env={**os.environ, "RANK": str(rank), "WORLD_SIZE": count})
         for rank in range(int(count))]
while not Path("go").exists() and not any(rank.poll() for rank in ranks):
    time.sleep(0.05)
deadline = time.monotonic() + float(seconds)
while time.monotonic() < deadline and any(rank.poll() is None for rank in ranks):
    time.sleep(0.05)
for rank in ranks:
    rank.kill()
sys.exit(any([rank.wait() for rank in ranks]))
