"""A second run into the same place is never read with the first, and no output costs a file."""
import os
import shutil
from pathlib import Path

import pytest
from harness import BUILD, GPUTAP, counts, gputap, program, report, run, script
from traces import FIXTURES, Model, export

SECOND = 10 ** 9
FIXTURE = FIXTURES / "version-1.gputap"


def marking(name):
    return script("marker_app", f"mark:{name}")


def marks(*arguments):
    return counts(report(*arguments), "marks")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("path", ["out/t.gputap", "out/", "out/%rank%.gputap", "out/%pid%/t.gputap", "out/%arg1%.gputap"])
def test_a_folder_gives_its_latest_run(record, path):
    for name in ("first", "second", "third"):
        record(marking(name), path=path)
    said = gputap("report", "out").stderr
    assert "out holds 3 runs" in said and "--run 2 reads it" in said and "--run 3 reads it" in said
    assert [marks("--run", number, "out") for number in "123"] == [{"third": 1}, {"second": 1}, {"first": 1}]
    assert marks("--run", "all", "out") == {"first": 1, "second": 1, "third": 1}
    shutil.copytree("out", "moved")
    assert marks("out") == marks("moved") == marks(export("sqlite", "out.db", "out")) == {"third": 1}
    assert gputap("query", "--csv", "select name from ranges", "out").stdout == "name\nthird\n"
    assert [gputap("report", "--run", text, "out").returncode for text in ("4", "0", "x")] == [1, 2, 2]


@pytest.mark.parametrize("path", ["out/%rank%.gputap", "out/", "out/same.gputap"])
@pytest.mark.parametrize("has_size", [False, True])
def test_a_rerun_with_fewer_ranks_has_none_of_the_old(record, path, has_size):
    for name, size in (("old", 3), ("new", 2)):
        for rank in range(size):
            record(marking(name), path=path, env={"RANK": rank, **({"WORLD_SIZE": size} if has_size else {})})
    assert (marks("out"), marks("--run", "2", "out")) == ({"new": 2}, {"old": 3})


def test_a_folder_whose_recorders_stored_no_facts():
    """Three ranks, and then two, with -o '%rank%.gputap'."""
    assert (marks(FIXTURES / "reruns")["new"], marks("--run", "2", FIXTURES / "reruns")["old"]) == (2, 3)
    assert "old" not in marks(FIXTURES / "reruns")


def recorded(name, begin, seconds, host="a", **facts):
    """Each host has been up for another time."""
    model, boot = Model(), (1 + ord(host)) * 10 ** 6 * SECOND
    model.add("run", begin_ns=boot + int(begin * SECOND), host=host, boot_id=host, command="app", gputap_version="1")
    model.add("clock_anchor", time_ns=boot, wall_ns=1_790_000_000 * SECOND)
    for key, value in {"recording": name, "place": "out", **facts}.items():
        model.add("properties", process=0, key=f"run.{key}", value=str(value))
    model.add("ranges", begin_ns=boot + int(begin * SECOND), end_ns=boot + int((begin + seconds) * SECOND), process=1, name=name)
    Path("out").mkdir(exist_ok=True)
    return model.save(name).rename(f"out/{name}.gputap")


CLUSTER_RUNS = {
    "ranks minutes apart": [("new0", 0, 5, "a", dict(rank=0)), ("new1", 300, 5, "b", dict(rank=1))],
    "hours apart in one job": [("new0", 0, 5, "a", dict(rank=0, job=7)), ("new1", 9000, 5, "b", dict(rank=1, job=7))],
    "hours apart in none": [("old0", 0, 5, "a", dict(rank=0)), ("new1", 9000, 5, "b", dict(rank=1))],
    "other ranks of another job": [("old0", 0, 5, "a", dict(rank=0, job=7)), ("new1", 9, 5, "b", dict(rank=1, job=8))],
    "a launcher on each host": [("new0", 0, 50, "a", dict(rank=0, job=7)), ("new1", 9, 50, "b", dict(rank=1, job=8))],
    "a rank that the old run lacked comes first": [
        ("old0", 0, 5, "a", dict(rank=0)), ("new1", 9, 5, "b", dict(rank=1)), ("new0", 10, 5, "a", dict(rank=0))],
    "a clock that is behind": [("old0", 0, 5, "a", dict(rank=0, job=7)), ("new1", 1, 5, "b", dict(rank=1, job=8)),
                               ("old1", -60, 5, "b", dict(rank=1, job=7)), ("new0", 61, 5, "a", dict(rank=0, job=8))],
    "a rank of the old run hangs": [("old0", 0, 5, "a", dict(rank=0)), ("old1", 0, 999, "b", dict(rank=1)),
                                    ("new0", 60, 5, "a", dict(rank=0))],
    "workers without ranks": [("old0", 0, 999, "a", {}), ("new0", 500, 99, "a", {}), ("new1", 510, 99, "b", {})],
    "a batch script's workers": [("new0", 0, 9, "a", dict(rank=0, job=7, path=1)),
                                 ("new1", 0, 9, "a", dict(rank=0, job=7, path=2))],
}


@pytest.mark.parametrize("case", CLUSTER_RUNS)
def test_the_ranks_of_a_cluster(case):
    for *arguments, facts in CLUSTER_RUNS[case]:
        recorded(*arguments, **facts)
    assert set(counts(report("out"), "ranges")) == {name for name, *_ in CLUSTER_RUNS[case] if name.startswith("new")}


def test_a_trace_that_another_host_is_writing_keeps_its_name(record):
    """Its lock may not reach this host."""
    theirs = recorded("theirs", 0, 5, "b", rank=1)
    theirs.write_bytes(theirs.read_bytes()[:-10])
    before = theirs.read_bytes()
    assert "another recorder is writing" in record(marking("ours"), path=theirs).stderr and theirs.read_bytes() == before


def test_a_run_that_is_still_recorded_and_its_snapshots_stay_apart(start, record):
    old = start(script("marker_app", "mark:old say:ready read"), "--flight-recorder", "4M", path="out/t.gputap")
    assert old.line() == "ready" and gputap("snapshot", "out").returncode == 0
    record(marking("beside"), path="out/t.gputap")
    assert marks("out") == {"beside": 1}
    old.finish()
    assert record(["no-such-program"], path="out/t.gputap").status == 127 and Path("out/t.snapshot-1.gputap").exists()
    assert "with its snapshots" in record(marking("new"), path="out/t.gputap").stderr
    assert sorted(os.listdir("out")) == ["t.1.gputap", "t.2.gputap", "t.2.snapshot-1.gputap", "t.gputap"]
    assert (marks("out"), marks("--run", "3", "out")) == ({"new": 1}, {"old": 1})


def test_traces_that_were_gathered_or_named_add_up_aloud(record):
    Path("both").mkdir()
    traces = [shutil.copy(record(marking(name), path=f"{name}.gputap").path, "both") for name in "ab"]
    export("gputap", "both/merged.gputap", *traces)
    for operands in (["both"], traces):
        assert marks(*operands) == {"a": 1, "b": 1} and "2 separate runs" in gputap("report", *operands).stderr
    assert "counts twice" in gputap("report", "a.gputap", "both/a.gputap").stderr


def test_exports_are_warned_of_only_where_they_are_of_separate_runs(record):
    ranks = [record(marking("a"), env={"RANK": rank}).path for rank in range(3)]
    assert len(os.listdir(export("chrome", "out/", *ranks))) == 3 and gputap("report", "out").stderr == ""
    export("sqlite", "out/later.db", record(marking("b")).path)
    assert "did not all run at the same time" in gputap("report", "out").stderr


def test_diff_compares_the_latest_runs(record):
    for folder, launches in (("main/", 5), ("branch/", 50), ("branch/", 5)):
        record(script("opencl_app", f"launch:{launches} sync"), path=folder)
    latest = sorted(Path("branch").iterdir(), key=os.path.getmtime)[-1]
    assert gputap("diff", "--json", "main/", "branch/").stdout == gputap("diff", "--json", "main/", latest).stdout.replace(
        str(latest), "branch/")
    every = gputap("diff", "--run", "all", "main/", "branch/")
    assert "Runs:      1 -> 2" in every.stdout and every.stderr == ""


@pytest.mark.parametrize("format", ["chrome", "csv", "rocprof-v2", "rocprof-v2-legacy", "rocprof-v3"])
def test_an_export_into_a_used_folder_is_alone_there(record, format):
    old, new = (record(script("opencl_app", text)).path for text in ("push:old launch:3 pop sync", "launch:2 sync"))
    export(format, "out/", old)
    Path("out/rank-7.json").write_text('{"mine": 1}')
    said = gputap("export", "-f", format, "-o", "out/", new).stderr
    assert (sum(counts(report("out")).values()), report("out")["ranges"]) == (2, [])
    assert Path("out/rank-7.json").exists()
    if format != "csv":
        assert "out/.gputap-earlier/1" in said and counts(report("out/.gputap-earlier/1"), "ranges") == {"old": 1}


def rocprof(words, name, **env):
    done = gputap(*words.split(), *["--"] * ("v3" in words), *marking(name), env=env)
    assert done.returncode == 0, done.stderr
    return done


def ranges_in(folder):
    summary = report(folder)
    return {**counts(summary, "marks"), **counts(summary, "ranges")}


@pytest.mark.parametrize("words", ["rocprofv3 --marker-trace -d out", "rocprofv3 --marker-trace -d out -o same",
                                   "rocprofv3 --marker-trace -d out/%hostname%-%rank%", "rocprofv2 --roctx-trace -d out",
                                   "rocprof --roctx-trace -o out/r.csv"])
def test_rocprofs_ranks_keep_each_others_files_and_none_of_an_earlier_runs(words):
    rocprof(words, "alone")
    for name, size in (("old", 3), ("new", 2)):
        for rank in range(size):
            rocprof(words, name, RANK=rank, WORLD_SIZE=size)
        assert ranges_in("out") == {name: size}
    assert "moved the earlier" in rocprof(words, "last").stderr
    assert [ranges_in(f"out/.gputap-earlier/{number}") for number in (1, 2, 3)] == [{"alone": 1}, {"old": 3}, {"new": 2}]
    assert ranges_in("out") == {"last": 1}


def test_rocprofs_ranks_that_end_at_once():
    line = f"for r in 0 1 2 3; do RANK=$r {GPUTAP} rocprofv3 --marker-trace -d out -o r -- $0 mark:$1 & done; wait"
    for name in ("old", "new"):
        run("sh", "-c", line, program("marker_app"), name)
        assert ranges_in("out") == {name: 4}


def test_rocprof_leaves_other_names_and_other_peoples_files():
    for name in ("r_1", "r_big", "r"):
        assert "moved" not in rocprof(f"rocprofv3 --marker-trace -o {name}", name).stderr
    Path("results.json").write_text('{"accuracy": 1}')
    before = contents()
    done = gputap("rocprof", "--stats", "echo", "ran")
    assert (done.returncode, done.stdout) == (2, "") and "results.json exists" in done.stderr
    rocprof("rocprof", "x")
    # The program writes it.
    assert gputap("rocprof", "-o", "new.csv", "sh", "-c", "echo mine >new.csv").returncode == 0
    assert before.items() <= contents().items() and Path("new.csv").read_text() == "mine\n"
    assert len(list(Path().glob("new_*.csv"))) == 1


@pytest.mark.parametrize("line", [
    "rocprof --stats -i job.json true", "rocprof --stats -i ./job.json -o link/job.csv true",
    "rocprof --stats -o no/../job.csv -i job.json true", "rocprof -o results.csv cat hard", "rocprof true --in=results.csv",
    "rocprof true <results.csv", "rocprof -o tool.csv ./tool.csv", "rocprofv3 --kernel-trace -o r -- cat r_kernel_trace.csv",
    "record -o t.gputap -- cat link/t.gputap", "record -o empty -- cat empty",
    "record -o t.gputap --plugin $PLUGIN --plugin-argument ./t.gputap true",
    "export --force -o link/t.gputap t.gputap", "export --force -f chrome -o hard results.csv",
    "export --force -f chrome -o in/notes in", "export --force -o in/0.1.gputap in", "report --html in/notes in",
    "export --plugin $PLUGIN --plugin-argument t.gputap t.gputap",
    "export --force --plugin ./plugin.so -f chrome -o plugin.so t.gputap",
    "export -o job.json t.gputap", "report --html tool.csv t.gputap", "export -f csv -o . t.gputap"])
def test_no_output_replaces_an_input_or_a_strangers_file(line):
    plugin = BUILD / "examples/libjson_lines.so"
    shutil.copytree(FIXTURES / "reruns", "in")
    for name, source in {"t.gputap": FIXTURE, "results.csv": FIXTURES / "foreign/results.csv", "plugin.so": plugin,
                         "r_kernel_trace.csv": FIXTURES / "foreign/results.csv", "tool.csv": shutil.which("true")}.items():
        shutil.copy(source, name)
    for name, text in {"job.json": '{"jobs":[{"pmc":["SQ_WAVES"]}]}', "empty": "", "in/notes": "x", "calls.csv": "x"}.items():
        Path(name).write_text(text)
    os.link("results.csv", "hard")
    os.symlink(".", "link")
    before = contents()
    done = run("sh", "-c", f"{GPUTAP} {line}", env={"PLUGIN": plugin})
    assert done.returncode in (1, 2) and contents() == before
    assert any(words in done.stderr for words in ("is an input", "being read", "did not write it", "is the trace"))


def test_gputaps_own_exports_are_replaced_also_beside_their_trace():
    Path("in").mkdir()
    shutil.copy(FIXTURE, "in")
    for name in ("t.pftrace", "t.pftrace.gz", "t.json.gz", "t.db") * 2:
        assert gputap("export", "-o", f"in/{name}", "in").returncode == gputap("report", "--html", "in/p", "in").returncode == 0
