"""What rocprofv3 alone has among the rocprofs, on the simulated device."""
import json
import sqlite3
from collections import Counter
from pathlib import Path

import pytest
from harness import GPUTAP, counts, gputap, report, run, unsanitized
from traces import bag, rows_of, tables_of

TICK = "tick(int*)"


@pytest.fixture
def v3(one_rocm):
    def run_tool(words, text="launch:2 shaped sync", app="hip_app", **env):
        done = run(GPUTAP, "rocprofv3", "-o", "out", *words.split(), "--", *one_rocm.command(app, text), env=one_rocm.env(**env))
        assert done.returncode == 0, done.stderr
        return done
    return run_tool


def counted(folder="."):
    return [(row["Kernel_Name"], row["Counter_Name"]) for row in rows_of(f"{folder}/out_counter_collection.csv")]


def outputs():
    return {path.name.removeprefix("out_") for path in Path().rglob("out_*")}


@pytest.mark.parametrize("words, name", [
    (r"--kernel-include-regex (?:ti\Dk)\(", TICK), ("-T --kernel-include-regex ^tick$", "tick"),
    (r"-M --kernel-include-regex ^_Z\d+tick", "_Z4tickPi"), ("--kernel-exclude-regex ^(?!tick)", TICK),
    ("--kernel-include-regex ^tick|^_Z", TICK)])
def test_patterns_are_ecmascripts_and_search_the_printed_name(v3, words, name):
    v3(f"--pmc SQ_WAVES {words}")
    assert counted() == [(name, "SQ_WAVES")] * 2


def test_a_jobs_pattern_follows_the_command_lines_names(v3):
    Path("in.yml").write_text("jobs:\n- {pmc: [SQ_WAVES], kernel_include_regex: ^tick$}\nstats: true")
    assert "line 3: stats is in no job" in v3("-i in.yml -T true").stderr
    assert counted("pass_1") == [("tick", "SQ_WAVES")] * 2


def test_a_counter_can_be_for_one_gpu(v3):
    Path("in.txt").write_text("pmc: SQ_WAVES:device=1 SQ_INSTS_VALU NO_SUCH:device=7\npmc: SQ_WAVES:DEVICE=0\n")
    done = v3("-i in.txt -A type-relative", "device:0 launch:1 sync device:1 launch:1 sync", AMDSIM_GPUS=2)
    first, second = (bag(rows_of(f"pmc_{number}/*collection.csv"), "Agent_Id Counter_Name") for number in (1, 2))
    assert first == Counter([("GPU 0", "SQ_INSTS_VALU"), ("GPU 1", "SQ_INSTS_VALU"), ("GPU 1", "SQ_WAVES")])
    assert second == Counter([("GPU 0", "SQ_WAVES")]) and "NO_SUCH:device=7 is absent" in done.stderr
    tables = tables_of("pmc_1")
    indexes = {row["agent"]: (row["node"], row["index"]) for row in tables["agent"]}
    assert [indexes[row["agent"]] for row in tables["dispatch"]] == [(1, 0), (2, 1)]


def test_groups_of_counters_take_turns(v3):
    Path("in.yml").write_text("jobs:\n- pmc_groups: [[SQ_WAVES, SQ_INSTS_VALU], [SQ_INSTS_SALU]]\n  pmc_group_interval: 2")
    v3("-i in.yml", "init launch:5 sync", "hsa_app")
    rows = rows_of("out_counter_collection.csv")
    assert [{row["Counter_Name"] for row in rows if row["Dispatch_Id"] == id} for id in "12345"] == [
        {"SQ_WAVES", "SQ_INSTS_VALU"}] * 2 + [{"SQ_INSTS_SALU"}] * 2 + [{"SQ_WAVES", "SQ_INSTS_VALU"}]


def test_each_format_has_the_same_events_and_together_they_count_once(v3, one_rocm):
    done = v3("-r --pmc SQ_WAVES --stats -f csv json rocpd otf2 -d run", "push:step transfer launch:3 pop mark:end sync")
    assert "does not write otf2" in done.stderr and "gputap does not: scratch-memory, rccl" in done.stderr
    columns = {"dispatch": "name begin end correlation", "copy": "direction begin end", "call": "name begin end thread",
               "range": "name begin end", "counter": "name value begin", "allocation": "action address bytes time"}
    sources = (sorted(Path("run").glob("*.csv")), ["run/out_results.json"], ["run/out_results.db"], ["run"])
    csv, *others = ({table: bag(tables[table], columns[table]) for table in columns}
                    for tables in (tables_of(*paths) for paths in sources))
    assert all(csv.values()) and others == [csv] * 3

    process, = json.loads(Path("run/out_results.json").read_text())["rocprofiler-sdk-tool"]
    kernels = process["buffer_records"]["kernel_dispatch"]
    assert [process["kernel_symbols"][each["dispatch_info"]["kernel_id"]]["formatted_kernel_name"] for each in kernels] == [
        TICK] * 3
    assert process["strings"]["buffer_records"][kernels[0]["kind"]]["kind"] == "KERNEL_DISPATCH"
    assert process["metadata"]["command"][1:3] == ["push:step", "transfer"]
    statistics, = (each["stats"] for each in process["summary"] if each["domain"] == "KERNEL_DISPATCH")
    truth = sum(row["end"] - row["start"] for row in one_rocm.dispatches() if "tick" in row["name"])
    assert statistics["count"] == 3 and statistics["sum"] == pytest.approx(truth, abs=100)

    database = sqlite3.connect("run/out_results.db")
    assert database.execute("select name, total_calls from top_kernels").fetchall() == [(TICK, 3)]
    views = [name for name, in database.execute("select name from sqlite_master where type = 'view'") if "rocpd" not in name]
    assert views and all(database.execute(f"select * from {view}").fetchall() for view in views)


def test_kernels_are_renamed_after_their_markers(v3):
    v3("--kernel-trace --kernel-rename -f csv json rocpd",
       "launch:1 push:a launch:1 push:b launch:2 mark:m launch:1 pop launch:1 pop launch:1 sync")
    names = [TICK, "a", "b", "b", "m", "a", TICK]
    assert [row["Kernel_Name"] for row in rows_of("out_kernel_trace.csv")] == names
    assert counts(report("out_results.json")) == counts(report("out_results.db")) == Counter(names)
    assert outputs() == {"kernel_trace.csv", "agent_info.csv", "results.json", "results.db"}


def summaries_in(text):
    tables = {}
    for part in text.split("ROCPROFV3 ")[1:]:
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in part.splitlines() if "|" in line)
        tables[part.partition(":")[0]] = [dict(zip(header, row, strict=True)) for row in rows]
    return tables


def test_summaries_have_the_totals_of_the_rows(v3):
    words = "--kernel-trace --memory-copy-trace --marker-trace -S -D --summary-groups KERNEL_.*|M\\w+_COPY COPY -u usec"
    done = v3(words + " --summary-output-file totals --output-config", "mark:m transfer launch:2 sync")
    assert '"COPY" matches none' in done.stderr
    tables = summaries_in(Path("out_totals.txt").read_text())
    assert list(tables) == [title + "SUMMARY" for title in (
        "MARKER_API ", "KERNEL_DISPATCH ", "MEMORY_COPY ", "KERNEL_DISPATCH + MEMORY_COPY ", "")]
    durations = [int(row["End_Timestamp"]) - int(row["Start_Timestamp"]) for row in rows_of("out_kernel_trace.csv")]
    kernel, = tables["KERNEL_DISPATCH SUMMARY"]
    assert [float(kernel[column]) for column in ("CALLS", "DURATION (usec)", "MAX (usec)", "PERCENT (INC)")] == [
        2, sum(durations) / 1000, max(durations) / 1000, 100]
    assert sum(float(row["PERCENT (INC)"]) for row in tables["SUMMARY"]) == pytest.approx(100)
    config = json.loads(Path("out_config.json").read_text())["rocprofiler-sdk-tool"][0]["metadata"]["config"]
    assert (config["summary_file"], config["summary_groups"][1], config["hsa_core_api_trace"]) == ("totals", "COPY", False)
    assert "skipping" not in gputap("report", ".").stderr

    v3("--kernel-trace -S --summary-output-file totals -f json")
    assert {path.name for path in Path().glob("out_*")} == {"out_totals.txt", "out_results.json"}
    assert list(summaries_in(v3("--kernel-trace -S").stderr)) == ["SUMMARY"]


def test_an_allocation_has_its_thread_and_the_times_of_hsas_call(v3):
    v3("--memory-allocation-trace -f json", "init", "hsa_app")
    process, = json.loads(Path("out_results.json").read_text())["rocprofiler-sdk-tool"]
    records = process["buffer_records"]["memory_allocation"]
    assert {(each["thread_id"], each["start_timestamp"] < each["end_timestamp"]) for each in records} == {
        (process["metadata"]["pid"], True)}


def test_a_part_of_a_bundle_can_be_switched_off(v3):
    v3("-s --hsa-core-trace off --hip-trace=false --marker-trace n", "mark:m launch:1 sync")
    assert {row["Domain"] for row in rows_of("out_hsa_api_trace.csv")} == {"HSA_AMD_EXT_API"}
    assert not outputs() & {"hip_api_trace.csv", "marker_api_trace.csv"}


def test_a_process_with_too_little_gets_no_files(v3):
    assert "no files for 1 process" in v3("--kernel-trace --minimum-output-data 1 -f csv json pftrace rocpd").stderr
    assert not outputs()
    v3("--kernel-trace --minimum-output-data 1", "launch:6 sync")
    assert "kernel_trace.csv" in outputs()


CLEAN = """jobs:
  - kernel_trace: true
    pmc: [SQ_WAVES]
    kernel_iteration_range: "[1, [3-4]]"
    kernel_rename: false
    rccl_trace: false
"""


@pytest.mark.parametrize("text", [
    CLEAN, "\ufeff# Mine\r\n\r\n---\r\n" + CLEAN.replace("\n", "  # why\r\n\r\n").replace("true", "Yes"),
    CLEAN.upper().replace("3-4", "3 - 4") + "    output_directory: null\n    kernel-include-regex:\n",
    'usual: &usual {pmc: SQ_INSTS_VALU, kernel_trace: on}\n"jobs":\n'
    '- {<<: *usual, pmc: SQ_WAVES, kernel_iteration_range: [1, 3-4]}',
    '\ufeff{"jobs": [\r\n\t{"kernel_trace": true, "pmc": ["SQ_WAVES"], "kernel_iteration_range": ["1", "3-4"],},\r\n]}'])
def test_jobs_mean_the_same_however_they_were_saved(v3, text):
    Path("in").write_bytes(text.encode())
    v3("-i in", "init launch:5 sync", "hsa_app")
    assert [row["Dispatch_Id"] for row in rows_of("pass_1/out_counter_collection.csv")] == ["1", "3", "4"]
    assert len(rows_of("pass_1/out_kernel_trace.csv")) == 5


def test_a_job_can_list_the_counters_with_or_without_a_program(v3, one_rocm):
    Path("in.json").write_text('{"jobs": [{"list_metrics": true}]}')
    done = gputap("rocprofv3", "-i", "in.json", env=one_rocm.env())
    assert done.returncode == 0 and "SQ_WAVES" in done.stdout
    assert "SQ_WAVES" in v3("-L --kernel-trace").stdout and "kernel_trace.csv" in outputs()


@unsanitized
def test_what_surrounds_the_run():
    assert gputap("rocprofv3", "--kernel-trace", "--echo", "--", "touch", "ran").stdout == "command: ['touch', 'ran']\n"
    done = gputap("rocprofv3", "--preload", "libm.so.6", "--log-level", "config", "--kernel-include-regex", "k", "--",
                  "printenv", "LD_PRELOAD", env={"ROCPROF_OUTPUT_PATH": "there"})
    assert done.stdout.startswith("libm.so.6:") and not list(Path().iterdir())
    assert all(said in done.stderr for said in ('"raw_output_path":"there"', "nothing is traced", "no counter is named"))


@pytest.mark.parametrize("job, message", [
    ("output_format: otf2", "does not write otf2"), ("kernel_trace: maybe", "--kernel-trace maybe"),
    ("kernel_tracing: true", "key kernel-tracing is none"), ("output_file: [a, b]", "takes one value"),
    ("pc_sampling_unit: time", "does not sample PCs"), ("scratch_memory_trace: true", "--scratch-memory-trace is not"),
    ("perfetto_backend: system", "no daemon"), ("summary: true", "nothing is asked for"),
    ("{pmc: A, pmc_groups: [[B]]}", "not both"), ("minimum_output_data: -1", "whole number"),
    ("kernel_include_regex: 'tick('", "missing closing parenthesis"), ("summary_groups: ['*._API']", "quantifier does not"),
    ("pmc: A\n---\njobs: [pmc: B]", "line 4: a second document"), ("pmc: A\njobs: [pmc: B]", "second list of jobs"),
    ("{att: true, att_perfcounters: 'SQ_WAVES:0xF SQ_INSTS:0x1'}", "SQ_INSTS:0x1 is not supported"),
    ("kernel_trace: false", "nothing is asked for"), ("pmc: [A]\n\tstats: true", "not with tabs"),
    ("pmc: ['SQ_WAVES:device=0-1']", "is not NAME:device=N")])
def test_what_cannot_be_done_is_refused_with_its_cause(one_rocm, job, message):
    Path("in.yaml").write_text(f"jobs:\n- {job}")
    done = gputap("rocprofv3", "-i", "in.yaml", "--", "echo", "started", env=one_rocm.env())
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
