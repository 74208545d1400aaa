"""`report --brief`, and the skill that tells a coding agent how to use it."""
import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from harness import GPUTAP, ROOT, STAND_IN, gputap, report, run, script
from traces import FIXTURES

TRACES = [*sorted(FIXTURES.glob("ranks/*.gputap")), *sorted(FIXTURES.glob("advice/*.gputap"))[:4], FIXTURES / "version-1.gputap"]


def briefs_of(*arguments):
    text, data = (gputap("report", "--brief", *flags, *arguments) for flags in ([], ["--json"]))
    assert (text.returncode, data.returncode) == (0, 0), text.stderr + data.stderr
    assert max(len(text.stdout.encode()), len(data.stdout.encode())) <= 4000
    return text.stdout, json.loads(data.stdout)


@pytest.mark.parametrize("trace", TRACES, ids=lambda path: path.stem)
def test_it_has_the_reports_first_findings_and_commands_that_run(trace):
    text, brief = briefs_of(trace)
    whole = report(trace)
    assert len(brief["findings"]) + brief["further_findings"] == len(whole["findings"])
    assert brief["complete"] == whole["complete"] == ("incomplete" not in text)
    for ours, theirs in zip(brief["findings"][:1], whole["findings"]):
        assert all(ours[key] == theirs[key] for key in ours if key != "details") and theirs["remedy"] in text
    for command in brief["next"]:
        words = shlex.split(command.replace("PATTERN", ".*"))[1:]
        assert command in text and gputap(*(trace if word.startswith("TRACE") else word for word in words)).returncode == 0


def test_long_and_hostile_names_do_not_make_it_longer():
    name = '\x1b"\\\n' * 2000
    events = [event for at in range(40) for event in (
        {"ph": "X", "cat": "python_function", "name": f"{at % 8}{name}.py(3): f", "pid": 1, "tid": 1,
         "ts": 5000 * at + 1, "dur": 4990},
        {"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 1, "tid": 1, "ts": 5000 * at + 4000, "dur": 5,
         "args": {"correlation": at + 1}},
        {"ph": "X", "cat": "kernel", "name": f"{at}{name}", "pid": 0, "tid": 7, "ts": 5000 * at + 4010, "dur": 50,
         "args": {"correlation": at + 1}})]
    Path("long.json").write_text(json.dumps({"traceEvents": events}))
    text, brief = briefs_of("long.json")
    assert brief["findings"][0]["kind"] == "host_busy" and "\x1b" not in text


def test_every_command_of_the_skill_runs():
    skill = gputap("skill").stdout
    assert skill == (ROOT / "deploy/skills/gputap/SKILL.md").read_text() and re.match(r"---\nname: gputap\ndescription: ", skill)
    commands = [line for block in re.findall(r"```sh\n(.*?)```", skill, re.S) for line in block.splitlines()]
    assert len(commands) > 10 and not re.search(r"`gputap \w", skill)
    Path("python").symlink_to(sys.executable)
    for command in commands:
        sleep = 1 if "after.gputap --" in command and "record" in command else 20
        job = script("cuda_app_stand_in", f"times:12{{ launch:5 sync sleep:{sleep} }}")
        Path("train.py").write_text(f"import os; os.execv({str(job[0])!r}, {list(map(str, job))})")
        done = run("bash", "-c", f"PATH={GPUTAP.parent}:$PWD:$PATH; {command}", env=STAND_IN)
        assert done.returncode == 0 and (done.stdout or "record" in command), command + done.stderr
