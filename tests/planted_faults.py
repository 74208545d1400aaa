"""What the report must say of the programs in gpu/faulty_jobs.py, freshly recorded or from their fixtures."""
from harness import ROOT
from python_programs import marked_line

JOBS = ROOT / "tests/gpu/faulty_jobs.py"
FAULTS = {"item": "synchronization", "slow_loader": "host_busy", "pageable": "pageable_copies",
          "tiny_kernels": "small_kernels", "gpu_bound": "slow_precision"}


def line(mark):
    return marked_line(JOBS.read_text(), mark)


def assert_is_found(fault, summary):
    """All multiply in float32. Mending that gains more than mending `item`'s waits does, and less than the other faults."""
    found = [(finding["kind"], finding["file"].rsplit("/")[-1], finding["line"]) for finding in summary["findings"]]
    if fault == "gpu_bound":
        assert [kind for kind, _, _ in found] == [FAULTS[fault]]
    else:
        assert found[fault == "item" and found[0][0] == "slow_precision"] == (FAULTS[fault], JOBS.name, line(fault))
    assert summary["findings_of"] == "steps"
    assert sum(each["count"] for each in summary["lines"]) == summary["devices"][0]["operations"], "all work has a line"
    if fault == "gpu_bound":
        assert summary["lines"][0]["line"] == line("backward") and summary["steps"]["count"] in (23, 24)


def assert_graph_leads_to_capture(summary):
    lines = {each["line"]: (each["count"], each["ranges"]) for each in summary["lines"]}
    assert (lines[line("sine")], lines[line("cosine")]) == ((24, "first"), (24, None))
