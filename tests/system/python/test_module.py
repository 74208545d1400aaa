"""The wheel's module and command."""
import html
import os
import re
import shutil
import stat
import sys
import textwrap
from pathlib import Path

import pytest
from harness import IS_LONG, ROOT, counts, gputap, report, run, script, unsanitized
from traces import FIXTURES, query
from wheels import assert_records_clpeak, checked, dataframes_python, install, wheel

pytestmark = unsanitized
RANKS = FIXTURES / "ranks/slow_kernel.gputap"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return install(dataframes_python(), tmp_path_factory.mktemp("site"))


@pytest.fixture
def python(site):
    """Runs a program that has imported gputap, and gives the value that it prints."""
    def evaluate(text, *arguments, interpreter=None):
        program = "import sys, gputap\n" + textwrap.dedent(text)
        return eval(checked(interpreter or dataframes_python(), "-c", program, *arguments, env=site))
    return evaluate


def test_in_a_fresh_environment_it_records_and_leaves_the_job_as_it_is():
    checked(dataframes_python(), "-m", "venv", "--without-pip", "my env")
    checked(dataframes_python(), "-m", "pip", "--python", "my env/bin/python", "install", "-q", "--no-index", wheel())
    assert_records_clpeak("my env/bin/gputap")
    state = ["sh", "-c", "grep SigIgn /proc/self/status; echo ${LC_CTYPE-none}; exit 7"]
    inside, plain = (run("env", "-u", "LC_CTYPE", "-u", "LC_ALL", "LANG=C", *before, *state)
                     for before in (["my env/bin/gputap", "record", "-q", "--"], []))
    assert (inside.returncode, inside.stdout) == (plain.returncode, plain.stdout) and plain.returncode == 7
    assert checked("my env/bin/python", "-m", "gputap", "skill") == (ROOT / "deploy/skills/gputap/SKILL.md").read_text()


@pytest.mark.skipif(not IS_LONG, reason="it builds for minutes; GPUTAP_TEST_LONG=1 runs it")
def test_pip_installs_from_a_git_url():
    checked("git", "clone", "-q", ROOT, "clone")
    checked(dataframes_python(), "-m", "venv", "env")
    assert os.system(f"env/bin/pip install -q --no-index git+file://{Path.cwd()}/clone") == 0
    shutil.rmtree("clone")
    assert_records_clpeak("env/bin/gputap")


@pytest.mark.parametrize("version", ["3.9", "3.13t", "3.15"])
def test_one_wheel_serves_every_python_and_needs_no_package(python, version):
    interpreter = ROOT / f"build-pythons/{version}/bin/python"
    if not interpreter.exists():
        pytest.skip(f"Python {version} is not here; ./dev pythons fetches it")
    assert python("""
        trace = gputap.open(sys.argv[1])
        print((trace.report(), "arrow_array_stream" in repr(trace.table("kernels").__arrow_c_stream__())))
        """, RANKS, interpreter=interpreter) == (report(RANKS), True)


def test_pandas_polars_and_duckdb_have_the_reports_totals(python):
    totals = python("""
        import duckdb, pandas, polars, pyarrow.parquet
        trace = gputap.open(sys.argv[1])
        trace.to_parquet("out")
        def totals_of(frame):
            return {name: (len(rows), int(rows["duration_ns"].sum())) for name, rows in frame.groupby("name", observed=True)}
        found = []
        for rows in (trace.table("calls"), trace.query("select name, duration_ns from calls")):
            found += [totals_of(pandas.DataFrame.from_arrow(rows)), totals_of(polars.DataFrame(rows).to_pandas()),
                      totals_of(duckdb.sql("select * from rows").df())]
        found += [totals_of(pandas.read_parquet("out/calls.parquet")),
                  totals_of(polars.read_parquet("out/calls.parquet").to_pandas()),
                  totals_of(duckdb.sql("from 'out/calls.parquet'").df())]
        assert all(pyarrow.parquet.read_table(f"out/{name}.parquet").num_rows == pyarrow.table(trace.table(name)).num_rows
                   for name in trace.tables)
        print(found)""", RANKS)
    assert totals == [{group["name"]: (group["count"], group["total_ns"]) for group in report(RANKS)["calls"]}] * 9


def test_every_cell_is_that_of_query(python, record):
    """The recording has more rows than a batch."""
    many = record(script("marker_app", "noisy-marks:33000")).path
    for trace, names in ((FIXTURES / "ranks/wrong_size.gputap", "kernels copies collectives communicators agents processes"),
                         (FIXTURES / "version-1.gputap", ""), (many, "ranges")):
        assert python("""
            import json, subprocess, pyarrow
            trace, differing = gputap.open(sys.argv[1]), []
            for name in sys.argv[2].split() or trace.tables:
                more = ["file", "line", "step", "operator", "flops"] * (name == "kernels")
                sql = f"select {', '.join(['*', *more])} from {name}"
                expected = json.loads(subprocess.check_output([gputap._command.COMMAND, "query", "--json", sql, sys.argv[1]],
                                                              stderr=subprocess.DEVNULL))
                for rows in (trace.table(name, ["*", *more]), trace.query(sql)):
                    table = pyarrow.table(rows)
                    table.validate(full=True)
                    differing += [name] * (table.to_pylist() != expected)
            print(differing)""", trace, names) == []
    assert query("select count(*) from ranges", many) == [(33000,)]


def test_a_columns_type_holds_all_its_values(python):
    assert python("""
        import pyarrow
        trace = gputap.open(sys.argv[1])
        trace.query("create table n as with recursive n(i) as (select 1 union all select i + 1 from n limit 40000) "
                    "select i from n")
        sql = "select iif(i = 40000, 0.5, i) a, iif(i = 40000, 'x', i) a, iif(i = 40000, i, null) c from n"
        table = pyarrow.table(trace.query(sql))
        empty = pyarrow.table(trace.query("select name, begin_ns from kernels where 0"))
        print((table.slice(39998).to_pylist(), [str(each) for each in empty.schema.types]))""", RANKS) == (
        [{"a": 39999.0, "a:2": "39999", "c": None}, {"a": 0.5, "a:2": "x", "c": 40000}], ["large_string", "int64"])


def test_streams_outlive_their_trace_and_are_read_by_several_threads(python):
    assert python("""
        import concurrent.futures, gc, pyarrow
        trace = gputap.open(sys.argv[1])
        readers = [pyarrow.RecordBatchReader.from_stream(trace.table("kernels", ["name", "line"])) for _ in range(4)]
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(lambda _: pyarrow.table(trace.query("select line from kernels")).num_rows, range(4)))
            del trace
            gc.collect()
            print(set(answers) | set(pool.map(lambda reader: reader.read_all().num_rows, readers)))""",
                  RANKS) == {sum(counts(report(RANKS)).values())}


def test_errors_and_warnings_say_why(python):
    Path("out").mkdir()
    Path("out/kernels.parquet").write_text("mine")
    said = python("""
        import warnings
        with warnings.catch_warnings(record=True) as warned:
            trace = gputap.open(sys.argv[1])
        said = [str(warned[0].message)]
        for attempt in (lambda: gputap.open("missing"), lambda: trace.table("nothing"), lambda: trace.table("kernels", ["nme"]),
                        lambda: trace.query("selec"), lambda: trace.report(what_if="x"), lambda: trace.to_parquet("out")):
            try:
                attempt()
            except (gputap.Error, FileExistsError) as error:
                said.append(str(error))
        print(said)""", FIXTURES / "ranks/skipped.gputap")
    for words, message in zip(["was killed", "missing", "no table nothing", "no column nme. It has begin_ns", "syntax error",
                               "KIND:PATTERN", "force=True"], said, strict=True):
        assert words in message
    assert os.listdir("out") == ["kernels.parquet"] and Path("out/kernels.parquet").read_text() == "mine"


def test_parquet_files_are_no_more_readable_than_their_trace(python):
    os.chmod(shutil.copy(RANKS, "private.gputap"), 0o600)
    files = python("print([str(file) for file in gputap.open('private.gputap').to_parquet('out')])")
    assert {stat.S_IMODE(os.stat(file).st_mode) for file in files} == {0o600} and len(files) == len(os.listdir("out"))


def test_what_if_diff_and_a_notebooks_page(python):
    even = FIXTURES / "ranks/even.gputap"
    predicted, verdict, page = python("""
        trace = gputap.open(sys.argv[1])
        print((trace.report(what_if="rank:1=median", brief=True)["replay"], gputap.diff(trace, sys.argv[2])["verdict"],
               trace._repr_html_()))""", RANKS, even)
    assert predicted["predicted_ns"] == report("--what-if", "rank:1=median", RANKS)["replay"]["predicted_ns"]
    assert verdict == "faster"
    inside = re.fullmatch(r'<iframe [^<>]*sandbox="allow-scripts"[^<>]* srcdoc="([^"<>]*)"></iframe>', page)[1]
    assert html.unescape(inside)[:100_000] == gputap("report", "--html", "-", RANKS).stdout[:100_000]


def test_ranges_and_pauses_from_inside_a_job(site, record):
    job = [sys.executable, "-c", textwrap.dedent("""
        import gputap
        @gputap.range("step")
        def step():
            gputap.mark("é")
        step()
        gputap.resume()
        for _ in range(3):
            with gputap.range("outer"):
                step()
        gputap.pause()
        step()
        print(gputap.is_recorded(), "roctx" in open("/proc/self/maps").read())""")]
    recording = record(job, "--paused", env=site)
    assert (recording.lines, checked(*job, env=site)) == (["True True"], "False False\n")
    assert query("select name, depth, count(*) from ranges where kind != 'mark' group by 1", recording.path) == [
        ("outer", 0, 3), ("step", 1, 3)]
    assert recording.counts("marks") == {"é": 3}
