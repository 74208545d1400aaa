"""No credential is stored or shown, and no file is more readable than its source."""
import ctypes
import gzip
import json
import os
import shutil
import sqlite3
import stat
import struct
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, GPUTAP, counts, gputap, program, report, run, script, wait_until
from traces import FIXTURES, export, query

FORMATS = ["perfetto", "chrome", "csv", "sqlite", "rocprof-v1", "rocprof-v2", "rocprof-v3", "rocprof-v3-json", "rocpd",
           "gputap"]
# Its recorder masked nothing: `env HF_TOKEN=hunter2 sh -c 'marker_app ... mark:db://u:hunter2@host say:--api-key=hunter2'`.
OLD = FIXTURES / "reruns/0.gputap"
PLUGIN = BUILD / "examples/libjson_lines.so"


def stored_bytes(path):
    """What the file holds, and not what gputap shows of it."""
    if path.suffix != ".gputap":
        return path.read_bytes()
    zstd, content, payloads, at = ctypes.CDLL("libzstd.so.1"), path.read_bytes(), b"", 16
    while at < len(content):
        stored, raw = struct.unpack_from("<II", content, at + 16)
        payload = ctypes.create_string_buffer(raw)
        assert zstd.ZSTD_decompress(payload, ctypes.c_size_t(raw), content[at + 64:], ctypes.c_size_t(stored)) == raw
        payloads, at = payloads + payload.raw, at + 64 + stored
    return payloads


def files_under(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file()]


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.fixture(autouse=True)
def usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


@pytest.mark.parametrize("flags", [[], ["--flight-recorder", "4M"]])
def test_a_recording_stores_none(record, flags):
    line = f"{program('marker_app')} mark:db://u:hunter2@host mark:token=17 say:--api-key=hunter2 say:--max-tokens=512"
    recording = record(["env", "HF_TOKEN=hunter2", "sh", "-c", line], *flags, path="%arg1%.gputap")
    assert "--api-key=hunter2" in recording.stdout
    trace, = Path().iterdir()
    assert trace.name == "HF_TOKEN=REDACTED.gputap" and b"hunter2" not in stored_bytes(trace)
    summary = report(trace)
    assert summary["traces"][0]["command"] == f"env HF_TOKEN=REDACTED sh -c '{line.replace('hunter2', 'REDACTED')}'"
    assert counts(summary, "marks") == {"db://u:REDACTED@host": 1, "token=17": 1}


def test_an_older_trace_shows_none():
    assert stored_bytes(OLD).count(b"hunter2") >= 4
    trace = shutil.copy(OLD, "app_--api-key=hunter2.gputap")
    for format in FORMATS:
        export(format, f"out/{format}.{format}", trace)
    shown = [gputap(*words, trace) for words in (
        ["report"], ["report", "--json"], ["report", "--html", "out/page.html"], ["query", "select * from run, processes"],
        ["export", "--plugin", PLUGIN, "--plugin-argument", "out/rows"])]
    assert not [done for done in shown if done.returncode != 0 or "hunter2" in done.stdout + done.stderr]
    assert not [path for path in files_under("out") if b"hunter2" in stored_bytes(path)]
    assert "HF_TOKEN=REDACTED" in shown[0].stdout
    assert [report("out/gputap.gputap")[key] for key in ("marks", "complete")] == [report(OLD)["marks"], True]


def test_an_import_keeps_none():
    events = [{"ph": "M", "name": "process_name", "pid": 4, "args": {"name": "python a.py --token hunter2 --n 5"}},
              {"ph": "X", "cat": "cpu_op", "name": "op", "pid": 4, "ts": 1, "dur": 1, "args": {"api_key": "hunter2", "n": 5}}]
    Path("kineto.gz").write_bytes(gzip.compress(json.dumps(events).encode()))
    database = sqlite3.connect("rocpd")
    database.executescript((FIXTURES / "foreign/rocpd.sql").read_text())
    for table, in database.execute("select name from sqlite_master where type = 'table' and name like '%info_process%'"):
        database.execute(f"""update "{table}" set command = 'app --password "hunter2 hunter2" --n 5'""")
    database.commit()
    assert query("select command, details from processes, operators", "kineto.gz") == [
        ("python a.py --token REDACTED --n 5", '{"api_key":"REDACTED","n":5}')]
    assert query("select command from run", "rocpd") == [('app --password "REDACTED" --n 5',)]
    for source in ("kineto.gz", "rocpd"):
        assert b"hunter2" not in stored_bytes(export("gputap", f"{source}.gputap", source))


@pytest.mark.parametrize("mode, folder_mode", [(0o600, 0o700), (0o640, 0o750), (0o644, 0o755)])
def test_what_is_made_from_a_trace_is_no_more_readable(mode, folder_mode):
    os.chmod(shutil.copy(OLD, "private.gputap"), mode)
    sources = [shutil.copy(FIXTURES / "foreign/kineto.json", "open.json"), "private.gputap"]
    os.chmod("open.json", 0o644)
    for format in FORMATS:
        export(format, f"out/{format}", *sources)
    assert gputap("report", "--html", "out/page.html", *sources).returncode == 0
    assert gputap("export", "--plugin", PLUGIN, "--plugin-argument", "rows", *sources).returncode == 0
    assert mode_of("rows") & ~mode == 0
    assert {mode_of(path) for path in Path("out").rglob("*")} == {mode, folder_mode} and mode_of("out") == folder_mode


def test_the_stricter_of_a_source_its_folder_and_the_replaced_file_holds():
    Path("closed").mkdir(0o700)
    os.chmod(shutil.copy(OLD, "closed/t.gputap"), 0o644)
    assert [mode_of(export("chrome", out, "closed/t.gputap")) for out in ("closed/in.json", "out.json")] == [0o644, 0o600]
    assert mode_of(export("chrome", "out.json", "closed/in.json")) == 0o600
    os.chmod("closed", 0o755)
    assert mode_of(export("chrome", "out.json", "closed/t.gputap")) == 0o600
    os.chmod("out.json", 0o666)
    os.chmod("closed/t.gputap", 0o600)
    assert mode_of(export("chrome", "out.json", "closed/t.gputap")) == 0o600


def test_only_the_sources_own_group_may_read():
    if os.geteuid() != 0:
        pytest.skip("changing a file's group needs root")
    os.chmod(shutil.copy(OLD, "t.gputap"), 0o640)
    os.chown("t.gputap", -1, 4242)
    out = export("chrome", "out.json", "t.gputap")
    assert (mode_of(out), out.stat().st_gid) == (0o640, 4242)


def test_an_export_is_private_while_it_is_written():
    os.chmod(shutil.copy(OLD, "t.gputap"), 0o600)
    Path("out").mkdir()
    # The plugin waits for a reader of its pipe, before the export gets its name.
    os.mkfifo("rows")
    with subprocess.Popen([GPUTAP, "export", "-o", "out/t.db", "--plugin", PLUGIN, "--plugin-argument", "rows", "t.gputap"]):
        wait_until(lambda: files_under("out"))
        modes = [mode_of(path) for path in files_under("out")]
        Path("rows").read_bytes()
    assert modes == [0o600]


def test_what_takes_a_private_files_place_is_private(record):
    rocprof = [GPUTAP, "rocprofv3", "--marker-trace", "-o", "r", "--", *script("marker_app", "marks:1")]
    for mode in (0o644, 0o600):
        record(script("marker_app", "marks:1"), path="t.gputap").whole()
        assert run(*rocprof).returncode == 0
        for path in ("t.gputap", "r_marker_api_trace.csv"):
            assert mode_of(path) == mode
            os.chmod(path, 0o600)
