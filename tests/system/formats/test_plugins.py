import json
from pathlib import Path

import pytest
from harness import BUILD, gputap, program, script
from traces import FIXTURES, export, read_csv

EXAMPLE = BUILD / "examples/libjson_lines.so"
FIXTURE = FIXTURES / "version-1.gputap"


def test_the_example_gets_the_rows_of_the_plain_tables():
    done = gputap("export", "--plugin", EXAMPLE, "--plugin", EXAMPLE, FIXTURE)
    assert done.returncode == 0, done.stderr
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    for path in export("csv", "out", FIXTURE).iterdir():
        header, *expected = read_csv(path)
        assert [[str(row.get(column, "")) for column in header] for row in rows if row["table"] == path.stem] == 2 * expected
    assert len(rows) > 20


def test_record_runs_it_outside_the_application(record):
    command = ["sh", "-c", f"{program('marker_app')} marks:3; grep -c json_lines /proc/$$/maps; exit 7"]
    recording = record(command, "--plugin", EXAMPLE, "--plugin-argument", "rows")
    assert (recording.status, recording.stdout) == (7, "0\n")
    assert Path("rows").read_text().count('"table":"ranges"') == 3


@pytest.mark.parametrize("fault, cause", [("initialize", "failed: cannot start"), ("write", "failed: cannot write"),
                                          ("finalize", "failed: cannot end"), ("crash", "signal")])
def test_a_failing_plugin_harms_neither_the_job_nor_its_trace(record, fault, cause):
    flags = ["--plugin", program("libfaulty_plugin.so"), "--plugin-argument", fault]
    recording = record(script("marker_app", "marks:3"), *flags).whole()
    assert recording.counts("marks") == {"mark": 3} and cause in recording.stderr and recording.stdout == ""
    if fault != "crash":
        done = gputap("export", "-o", "out.json", *flags, FIXTURE)
        assert done.returncode == 1 and cause in done.stderr and not Path("out.json").exists()
        assert done.stdout == {"initialize": "", "write": "complete 0\n", "finalize": "complete 1\n"}[fault]


def test_a_plugin_that_cannot_be_used_is_refused_before_the_job_runs(record):
    for plugin, cause in (("missing.so", "cannot load"), (BUILD / "lib/compat/libroctx64.so.4", "is no plugin"),
                          (program("libfaulty_plugin.so"), "is for version 2")):
        recording = record(["touch", "ran"], "--plugin", plugin, env={"PLUGIN_VERSION": 2})
        assert recording.status == 125 and cause in recording.stderr and not list(Path().iterdir())
