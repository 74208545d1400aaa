"""What the report must say of the programs in gpu/faulty_jobs.py, freshly recorded or from their fixtures."""
from harness import ROOT
from python_programs import marked_line

JOBS = ROOT / "tests/gpu/faulty_jobs.py"
FAULTS = {"item": "synchronization", "slow_loader": "host_busy", "pageable": "pageable_copies",
          "tiny_kernels": "small_kernels", "gpu_bound": None}


def line(mark):
    return marked_line(JOBS.read_text(), mark)


def assert_is_found(fault, summary):
    found = [(finding["kind"], finding["file"].rsplit("/")[-1], finding["line"]) for finding in summary["findings"][:1]]
    assert found == ([(FAULTS[fault], JOBS.name, line(fault))] if FAULTS[fault] else [])
    assert summary["findings_of"] == "steps"
    assert sum(each["count"] for each in summary["lines"]) == summary["devices"][0]["operations"], "all work has a line"
    if fault == "gpu_bound":
        assert summary["lines"][0]["line"] == line("backward") and summary["steps"]["count"] in (23, 24)


def assert_graph_leads_to_capture(summary):
    lines = {each["line"]: (each["count"], each["ranges"]) for each in summary["lines"]}
    assert (lines[line("sine")], lines[line("cosine")]) == ((24, "first"), (24, None))
