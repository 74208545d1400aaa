import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
from harness import ROOT, counts, gputap, program, report, script

FIXTURES = ROOT / "tests/fixtures"


def test_the_json_follows_from_the_records(record):
    recording = record(script("opencl_app", "push:step launch:150 transfer overtake:20 pop shaped sync sleep:300"))
    summary, tables = recording.report, recording.tables
    for key, table in (("kernels", "dispatch"), ("calls", "call"), ("ranges", "range")):
        assert [group["total_ns"] for group in summary[key]] == sorted((g["total_ns"] for g in summary[key]), reverse=True)
        assert {group["name"] for group in summary[key]} == {row["name"] for row in tables[table]}
        for group in summary[key]:
            times = sorted(row["end"] - row["begin"] for row in tables[table] if row["name"] == group["name"])
            assert [group[field] for field in ("count", "total_ns", "mean_ns", "median_ns", "p99_ns")] == [
                len(times), sum(times), sum(times) // len(times), times[(len(times) - 1) // 2],
                times[-(-len(times) * 99 // 100) - 1]]
    work = sorted((row["begin"], row["end"]) for table in ("dispatch", "copy", "fill") for row in tables[table])
    busy = reached = 0
    for begin, end in work:
        busy += max(0, end - max(begin, reached))
        reached = max(reached, end)
    span = reached - work[0][0]
    assert summary["gpu"] == {"span_ns": span, "busy_ns": busy, "idle_ns": span - busy}


@pytest.mark.parametrize("trace", sorted(FIXTURES.glob("*.gputap")), ids=lambda path: path.name)
def test_every_format_version_still_gives_its_report(trace):
    """Keys may be added. Those that were there keep their values."""
    def within(expected, actual):
        if isinstance(expected, dict):
            return {key: within(value, actual[key]) for key, value in expected.items()}
        if isinstance(expected, list):
            return [within(*pair) for pair in zip(expected, actual, strict=True)]
        return actual

    expected = json.loads(trace.with_suffix(".json").read_text())
    shutil.copy(trace, ".")
    assert within(expected, report(trace.name)) == expected


@pytest.mark.parametrize("width", [80, 200])
def test_the_page_fits_the_terminal(width):
    done = gputap("report", FIXTURES / "version-1.gputap", env={"COLUMNS": width})
    assert done.returncode == 0 and max(map(len, done.stdout.splitlines())) <= width
    for heading in ("Incomplete:", "Unfinished launches", "Devices", "Kernels", "Copies and fills", "Calls", "Ranges"):
        assert heading in done.stdout


def test_long_tables_are_cut_aloud(record):
    path = record(script("marker_app", "unique-marks:40")).path
    assert "and 25 more" in gputap("report", path).stdout
    assert gputap("report", "--top", "0", path).stdout.count("  name ") == 40


def test_odd_names_stay_text(record):
    """Fault: odd names made the JSON unreadable."""
    names = [b'quote " comma , slash \\', b"line\nbreak", b"\x1b[2Jescape", b"bad \xff byte", b"{}%s"]
    path = record([program("marker_app"), *(b"mark:" + name for name in names)]).path
    strict = json.loads(gputap("report", "--json", path, errors="strict").stdout)
    assert set(counts(strict, "marks")) == {name.decode(errors="replace") for name in names}
    page = gputap("report", path).stdout
    assert "\x1b" not in page and "line\\nbreak" in page


def test_many_files_add_up_and_none_counts_twice(record, tmp_path):
    first = record(script("marker_app", "marks:1"), path="a/b/[1,2].GPUTAP").path
    second = record(script("marker_app", "marks:10"), path="-x.gputap").path
    Path("a/notes.txt").write_text("not a trace")
    Path("a/empty.gputap").touch()
    os.link(first, "linked")
    assert counts(report("a", first, "linked", "--", second), "marks") == {"mark": 11}


def test_a_cut_or_damaged_file_gives_the_rest(record):
    recording = record(script("marker_app", "marks:100000")).whole()
    whole = recording.path.read_bytes()
    middle = len(whole) // 2
    for content, complaint in ((whole[:middle], "cut short"), (whole[:middle] + bytes(99) + whole[middle + 99:], "damaged")):
        Path("broken.gputap").write_bytes(content)
        summary = report("broken.gputap")
        assert not summary["complete"] and complaint in summary["problems"][0]
        assert 30000 < counts(summary, "marks")["mark"] < 100000
        assert complaint in gputap("report", "broken.gputap").stdout


@pytest.mark.parametrize("content, cause", [(b"", "is empty"), (b"name,time\n", "is not a gputap trace"),
                                            (gzip.compress(b"x", mtime=0), "gzip"), (b"GPUTAP\n" + bytes(99), "line ends"),
                                            (None, "No such file")])
def test_another_kind_of_file_gets_a_clear_error(content, cause):
    if content is not None:
        Path("input").write_bytes(content)
    done = gputap("report", "--json", "input")
    assert (done.returncode, done.stdout) == (1, "") and "input" in done.stderr and cause in done.stderr


def test_no_trace_at_all():
    for arguments in ([], ["."]):
        done = gputap("report", *arguments)
        assert done.returncode == 1 and "no " in done.stderr


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        assert gputap("report", FIXTURES / "version-1.gputap", stdout=full).returncode == 1
