"""Raw .att files and rocprofv3's decoded folders."""
import json
import shutil
from pathlib import Path

import pytest
from harness import gputap, report
from traces import FIXTURES, SAMPLES, export, query, read_csv

CAPTURE = SAMPLES / "rocprof/att"
FOLDER = FIXTURES / "waves/ui_output_agent_7_dispatch_3"
LIFETIMES = "select shader_engine, compute_unit, simd, slot, begin_cycle, end_cycle from waves"
needs_capture = pytest.mark.skipif(not CAPTURE.exists(), reason="the sample traces are not in ../shared/samples")


@needs_capture
def test_a_real_gfx942_capture_decodes_to_the_waves_that_amds_decoder_found():
    events = json.loads((CAPTURE / "occupancy.json").read_text())["0"]
    begins = {tuple(row[1:4]): row[0] for row in events if row[4]}
    expected = sorted((0, *row[1:4], begins[tuple(row[1:4])], row[0]) for row in events if not row[4])
    assert len(expected) == 36
    assert sorted(query(LIFETIMES, CAPTURE / "28_5600_shader_engine_0_1.att")) == expected
    assert sorted(query(LIFETIMES, CAPTURE)) == expected


@needs_capture
def test_its_decoded_files_give_the_totals_of_its_statistics():
    expected = [(int(code), int(address), text, *map(int, totals))
                for code, address, text, *totals, _ in read_csv(next(CAPTURE.glob("stats*")))[1:] if not text.startswith(";")]
    totals = "select code_object, address, assembly, hits, cycles, stall_cycles, idle_cycles from instructions order by 2"
    assert query(totals, CAPTURE) == expected and len(expected) == 281
    assert query("select address, count(*), sum(e.cycles), sum(e.stall_cycles) from wave_events e join instructions "
                 "using (instruction) group by 1", CAPTURE) == [(row[1], *row[3:6]) for row in expected if row[3]]
    inside, = report(CAPTURE)["inspections"]
    assert (inside["kernel"], inside["lines"][0]["weight"]) == ("__amd_rocclr_fillBufferAligned", max(row[4] for row in expected))


def test_tokens_follow_resets_of_the_clock():
    assert query(LIFETIMES, FIXTURES / "waves/engine.att") == [(2, 1, 0, 0, 40, 1048), (2, 2, 1, 3, 44, 8040)]
    inside, = report(FIXTURES / "waves/engine.att")["inspections"]
    assert (inside["incomplete"], inside["counters"]["SQ counter 0"], inside["clock_mhz"]) == (1, 5, None)


def test_a_decoded_folder_gives_the_tail_the_slowest_wave_and_the_hottest_line():
    inside, = report(FOLDER)["inspections"]
    assert (inside["kernel"], inside["dispatch"], inside["method"]) == ("copy(float*)", 3, "hardware")
    assert (inside["waves"]["peak"], inside["waves"]["slowest"][0]["compute_unit"]) == (3, 2)
    assert [inside["lines"][0][key] for key in ("file", "line", "weight", "stalls")] == [
        "/src/util.h", 9, 280, {"waiting for vector memory": 280}]
    page = gputap("report", FOLDER).stdout
    assert "over 1,008 cycles" in page and "waiting for vector memory 100.0%  util.h:9  s_waitcnt vmcnt(0)" in page
    for format, out in (("sqlite", "t.db"), ("csv", "tables"), ("gputap", "t.gputap")):
        assert report(export(format, out, FOLDER))["inspections"] == [inside]


def test_a_run_with_raw_and_decoded_files_counts_each_dispatch_once():
    shutil.copytree(FOLDER, Path("run") / FOLDER.name)
    for name in ("9_7_shader_engine_0_3.att", "9_7_shader_engine_0_4.att", "9_7_SHADER_ENGINE_1_4.ATT"):
        shutil.copy(FIXTURES / "waves/engine.att", Path("run") / name)
    assert sorted((each["dispatch"], each["waves"]["count"]) for each in report("run")["inspections"]) == [(3, 3), (4, 4)]


def test_a_decoded_folder_that_was_saved_again_gives_the_same():
    Path("again").mkdir()
    for path in FOLDER.iterdir():
        text = json.dumps(json.loads(path.read_text()), indent=2).replace("\n", "\r\n")
        (Path("again") / path.name.upper()).write_text(text, encoding="utf-8-sig")
    assert report("again")["inspections"] == [{**report(FOLDER)["inspections"][0], "dispatch": 1}]


@pytest.mark.parametrize("name, text, operand, message", [
    ("code.json", '{"code": [["s_nop", 0]]}', ".", "code.json: expected rows of 10 values"),
    ("occupancy.json", '{"0": [[1, 2', ".", "occupancy.json: at byte"),
    ("se0_sm0_sl0_wv0.json", "[" * 100_000, ".", "se0_sm0_sl0_wv0.json: at byte"),
    ("code.json", "{}", "code.json", "give its ui_output folder"), ("empty.att", "", "empty.att", "too short")],
    ids=lambda text: text[:20])
def test_bad_files_are_named(name, text, operand, message):
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)
    Path(name).write_text(text)
    done = gputap("report", operand)
    assert done.returncode == 1 and message in done.stderr
