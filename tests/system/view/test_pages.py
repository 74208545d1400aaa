"""Both pages, in Chromium. It starts once, and tests/browser has what is done on each page."""
import json
import os
import shutil
from html import escape
from pathlib import Path

import pytest
from harness import ROOT, gputap, report, run
from jobs import MS, US, Rank
from traces import FIXTURES, Model, query

LATE = FIXTURES / "ranks/slow_loader.gputap"
HOSTILE = ["</script>", "<!--<script>", "<img src=x onerror=alert(1)>", "{0}{} \u2028&amp;"]


def html(name, *traces):
    assert gputap("report", "--html", name, *traces).returncode == 0
    return Path(name).resolve().as_uri()


def framed(name):
    frame = f'<iframe sandbox="allow-scripts" width="1200" height="700" srcdoc="{escape(Path(name).read_text())}"></iframe>'
    Path("notebook.html").write_text(f'<meta charset="utf-8">{frame}')
    return Path("notebook.html").resolve().as_uri()


def hostile_job():
    rank = Rank(Model(), device=HOSTILE[2])
    rank.model.add("run", begin_ns=rank.host, command=HOSTILE[0])
    for _ in rank.steps(10, HOSTILE[1]):
        rank.sleep(5 * MS, 5)
        for line, (name, count, ns) in enumerate(zip(HOSTILE, (1, 4, 2, 3), (2 * MS, 400 * US, 500 * US, 100 * US)), 10):
            for _ in range(count):
                rank.launch(name, ns, line)
        rank.sync(20)
    return rank.model.save("hostile")


def ranks_with_a_late_one(count, late):
    model = Model()
    # They are stored in another order than that of their numbers.
    for process, number in enumerate(sorted(range(count), key=str, reverse=True), 1):
        rank = Rank(model, process, number)
        for _ in rank.steps(8):
            ns = (5 if number == late else 2) * MS
            rank.launch("gemm", ns)
            rank.launch("ncclDevKernel_AllReduce", 6 * MS - ns)
            rank.sync(20)
    model.add("unfinished", **rank.own, time_ns=rank.host - MS, correlation=99, name="stuck", kind="kernel",
              frame=rank.frame(30))
    return model.save("ranks")


def stalled_job(view):
    trace = FIXTURES / "faults/item.gputap"
    (kernel, file, line), = query("select name, file, line from kernels where step = 3 order by duration_ns desc limit 1", trace)
    finding = report(trace)["findings"][0]
    Path("sources").mkdir()
    Path("sources", Path(file).name).write_text("".join(f"# {HOSTILE[0]} line {number}.\n" for number in range(1, 200)))
    return {"url": view("--source", "sources", "--beside", FIXTURES / "faults/gpu_bound.gputap", trace).url, "kernel": kernel,
            "finding": finding["title"], "site": f"{Path(finding['file']).name}:{finding['line']}",
            "line": f"{HOSTILE[0]} line {line}.",
            "kernels": query("select count(*) from kernels", trace)[0][0]}


@pytest.mark.skipif(not (shutil.which("chromium") and (ROOT / "node_modules/playwright-core").exists()),
                    reason="Chromium or Playwright is missing; ./dev web-tools installs them")
def test_each_view_works_with_no_complaint_and_names_stay_text(view):
    visits = {
        "hostileReport": {"url": html("hostile.html", hostile_job()), "hostile": HOSTILE},
        "framedReport": {"url": framed("hostile.html")},
        "cyclesReport": {"url": html("cycles.html", next((FIXTURES / "waves").glob("ui_output*")))},
        "emptyReport": {"url": html("empty.html", Rank(Model()).model.save("empty"))},
        "stalledJob": stalled_job(view),
        "trainingJob": {"url": view(FIXTURES / "jobs/llama_trainer.gputap").url},
        "manyRanks": {"url": view(ranks_with_a_late_one(12, 3)).url, "ranks": 12, "late": 3},
        "lateRank": {"url": view(LATE).url, "late": report(LATE)["straggler"]["rank"]},
        "insideKernels": {"url": view(*sorted((FIXTURES / "inside").iterdir())).url},
    }
    done = run("node", ROOT / "tests/browser/main.js", json.dumps(visits), os.environ.get("GPUTAP_TEST_SCREENSHOTS", ""))
    assert done.returncode == 0, done.stderr
    if complaints := json.loads(done.stdout):
        pytest.fail("\n".join(complaints), pytrace=False)
