"""Who may ask the server of `gputap view` what, and how it follows and caches traces."""
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, gputap, run, script, wait_until
from jobs import MS, Rank
from traces import FIXTURES, Model, query

ITEM = FIXTURES / "faults/item.gputap"
ROUTES = "state layout report tiles labels around search event stretch sources source sql comparison".split()


def test_nothing_is_served_without_the_token_or_to_another_host_or_origin(view):
    viewer = view(ITEM).ready()
    own, page = f"127.0.0.1:{viewer.port}", f"/?token={viewer.token}"
    assert re.fullmatch(rf"http://{own}/\?token=[0-9a-f]{{32}}", viewer.url) and view(ITEM).token != viewer.token
    for path in "/", "/favicon.ico", *(f"/api/{route}" for route in ROUTES):
        for token in "", "?token=", "?ticket=", f"?token={viewer.token[:-1]}", f"?token={'0' * 32}":
            assert viewer.request(path + token)[0] == 403
    for host in "example.com", f"example.com:{viewer.port}", "127.0.0.1.example.com", "localhost.example.com", "":
        assert viewer.request(page, Host=host)[0] == 403
    for origin in "http://example.com", "null", "http://127.0.0.1:1", f"https://{own}":
        assert viewer.request(f"/api/sql?token={viewer.token}", "select 1", Origin=origin)[0] == 403
    # As through a tunnel.
    for host in own, "localhost:8000", "[::1]:8000":
        assert viewer.request(page, Host=host, Origin=f"http://{host}")[0] == 200
    assert viewer.headers["Cache-Control"] == "no-store" and viewer.token not in viewer.request(page)[1]
    status, said = viewer.stop()
    assert status == 0 and f"ssh -N -L {viewer.port}:{own} " in said


def test_the_browser_gets_a_ticket_that_works_once_and_not_the_token(view):
    opener = Path("xdg-open")
    opener.write_text('#!/bin/sh\necho "$1" >>opened\n')
    opener.chmod(0o755)
    desktop = {"PATH": Path.cwd(), "DISPLAY": ":0", "SSH_CONNECTION": ""}
    view("--no-open", ITEM, **desktop).ready()
    viewer = view(ITEM, **desktop)
    wait_until(lambda: Path("opened").exists() and Path("opened").read_text())
    url, = Path("opened").read_text().split()
    target = url.split(str(viewer.port), 1)[1]
    assert viewer.token not in url and viewer.request(target)[0] == 303 and viewer.url.endswith(viewer.headers["Location"])
    assert viewer.request(target)[0] == 403


def test_only_named_source_files_under_the_chosen_folders_are_shown(view, monkeypatch):
    top = Path.cwd()
    for name in "here/train.py here/unnamed.py here/key here-too/near.py given/lib/moved.py given/module.py out.py".split():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(f"first\n{name}\n")
    (top / "here/link.py").symlink_to(top / "out.py")
    (top / "here/folder.py").mkdir()
    shown = {f"{top}/here/train.py": "here/train.py", "train.py": "here/train.py", "/job/lib/moved.py": "given/lib/moved.py"}
    refused = [f"{top}/out.py", f"{top}/here/../out.py", "../out.py", f"{top}/here/link.py", f"{top}/here/key", "folder.py",
               f"{top}/here-too/near.py", "/env/site-packages/torch/module.py", "/cluster/job/train.py"]
    rank = Rank(Model())
    for name in *shown, *refused:
        rank.frame(2, name)
    rank.launch("gemm", MS)
    trace = rank.model.save("job").resolve()
    monkeypatch.chdir("here")
    viewer = view("--source", top / "given", trace).ready()
    assert set(viewer.ask("sources")) == set(shown)
    for name, text in shown.items():
        assert viewer.ask("source", file=name, line=2)["lines"] == ["first", text]
    for name in *refused, f"{top}/here/unnamed.py", "":
        assert viewer.attempt("source", file=name, line=1)[0] == 403, name
    for path in "/train.py", "/../out.py", "/api/../train.py":
        assert viewer.request(f"{path}?token={viewer.token}")[0] == 404


def test_sql_only_reads_and_has_a_time_limit(view):
    viewer = view("--sql-limit", "1s", ITEM).ready()
    sql = "select name, line, count(*), sum(duration_ns) from kernels, json_each('[1]') group by 1, 2"
    expected = [list(row) for row in query(sql, ITEM)]
    for change in ("attach 'made.db' as other", "vacuum into 'made.db'", "delete from kernels", "update kernels set name = 1",
                   "insert into ranges (name) values (1) returning name", "drop table kernels", "create table t (a)",
                   "create temp view v as select 1", "create index i on kernels (name)", "pragma writable_schema = on",
                   "pragma journal_mode", "begin", "select 1; delete from kernels", "with a as (select 1) delete from calls"):
        assert viewer.attempt("sql", change)[0] == 403, change
    assert "error" in viewer.ask("sql", "update sqlite_master set sql = '' returning 1")
    assert "error" in viewer.ask("sql", "select load_extension('made')")
    assert "no such column" in viewer.ask("sql", "select nothing_at_all from kernels")["error"]
    endless = "with recursive n(a) as (select 1 union all select a + 1 from n) select {} from n"
    assert "stopped after 1 s" in viewer.ask("sql", endless.format("max(a)"))["error"]
    cut = viewer.ask("sql", endless.format("a + (1 << 60)"))
    assert cut["is_cut"] and len(cut["rows"]) == 10_000 and cut["rows"][0] == [str(2**60 + 1)]
    assert viewer.ask("sql", sql)["rows"] == expected and not Path("made.db").exists()


def test_questions_that_make_no_sense_get_an_error_and_the_server_goes_on(view):
    viewer = view(ITEM).ready()
    keys = "run level rows tiles row time begin from to process line file words".split()
    for route in ROUTES[3:]:
        for value in "", "x", "-1", "1,2", 2**64, 2**53, 0, 3:
            assert viewer.attempt(route, **{"ids": value, **dict.fromkeys(keys[1:], value)})[0] in (200, 400, 403)
    assert viewer.attempt("layout", run=1)[0] == 400 and viewer.ask("layout", reading=2) is None
    assert viewer.ask("layout")["tracks"]


def test_what_cannot_be_served_is_said_before_any_url(view):
    taken = f"127.0.0.1:{view(ITEM).port}"
    for arguments, status, words in ((["missing.gputap"], 1, "missing.gputap"), (["--listen", taken, ITEM], 1, "cannot listen"),
                                     (["--listen", "nonsense", ITEM], 2, "HOST:PORT"),
                                     (["--source", "none", ITEM], 1, "no folder"),
                                     (["--beside", "missing.gputap", ITEM], 1, "missing.gputap")):
        done = gputap("view", "--no-open", *arguments)
        assert (done.returncode, done.stdout) == (status, "") and words in done.stderr
    viewer = view("--step", "no such range", ITEM)
    wait_until(lambda: "no such range" in (viewer.ask("state")[0]["error"] or ""))


@pytest.mark.parametrize("name", ["foreign/kineto.json", "foreign/results.csv", "rocprofv3/results.json", "version-1.gputap"])
def test_it_opens_other_formats(view, name):
    viewer = view(FIXTURES / name).ready()
    kernels = query("select name, count(*) from kernels where begin_ns group by 1", FIXTURES / name)
    assert kernels and all(viewer.find(kernel)["count"] >= count for kernel, count in kernels)


def test_it_follows_a_trace_that_is_being_written(view, start):
    job = start(script("opencl_app", "launch:3 sync say:ready read launch:4 sync"))
    assert job.line() == "ready"
    viewer = view(job.path)

    def drawn():
        return sum(track["count"] for track in (viewer.ask("layout") or {"tracks": []})["tracks"] if track["kind"] == "stream")

    wait_until(lambda: drawn() == 3)
    job.resume()
    job.finish()
    wait_until(lambda: drawn() == 7 and viewer.ready().ask("report")["report"]["complete"])


@pytest.mark.skipif(not (BUILD / "bench/make_events").exists(), reason="a sanitized build has no make_events")
def test_a_large_traces_index_is_kept_and_made_again_where_it_is_damaged_or_of_another_trace(view):
    def drawn(*arguments, **env):
        viewer = view(*arguments, "large.gputap", **env).ready()
        return ([[(begin, end, count, busy) for _, begin, end, _, count, busy in viewer.runs(track, 28, [0])]
                 for track in viewer.tracks("stream")], viewer.ask("report")["report"]["gpu"])

    def cached():
        return {path: path.stat().st_ino for path in Path("cache/gputap").iterdir()}

    view(ITEM).ready()
    assert not Path("cache").exists()
    run(BUILD / "bench/make_events", "1000000", "large.gputap")
    first, files = drawn(), cached()
    assert len(files) == 2 and all(path.stat().st_mode & 0o777 == 0o600 for path in files)
    assert sum(count for runs in first[0] for *_, count, _ in runs) == 500_000
    assert (drawn(), cached()) == (first, files)
    for path in files:
        path.write_bytes(path.read_bytes()[:-1000])
    assert drawn() == first and drawn("--to", "1s") != first and len(cached()) == 4
    run(BUILD / "bench/make_events", "1000002", "large.gputap")
    assert sum(count for runs in drawn()[0] for *_, count, _ in runs) == 500_001
    # A file stands in the way of the folder.
    shutil.rmtree("cache")
    Path("cache").touch()
    assert sum(count for runs in drawn()[0] for *_, count, _ in runs) == 500_001
