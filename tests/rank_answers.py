"""What the report must say of the jobs in gpu/ranks, whether they have just run or were recorded before."""
from harness import ROOT
from python_programs import marked_line

# The first finding's kind and rank, its line, and its cause or the kind of hang.
EXPECTED = {
    "slow_loader": ("straggler", 2, "grid.py load", "loader"),
    "slow_kernel": ("straggler", 1, "grid.py score", "kernel"),
    "late_stage": ("straggler", 2, "pipeline.py late", "host"),
    "skipped": ("hang", 3, "grid.py tensor", "absent"),
    "timed_out": ("hang", 3, "grid.py tensor", "absent"),
    "wrong_size": ("hang", 2, "grid.py data", "mismatch"),
}


def assert_named(fault, summary):
    kind, rank, place, cause = EXPECTED[fault]
    file, mark = place.split()
    first = summary["findings"][0]
    assert (first["kind"], first["rank"], first["file"].split("/")[-1], first["line"]) == (
        kind, rank, file, marked_line((ROOT / "tests/gpu/ranks" / file).read_text(), mark))
    assert (summary["hang"] if kind == "hang" else summary["straggler"]["causes"][0])["kind"] == cause


def assert_even(summary):
    assert (summary["straggler"], summary["hang"], summary["imbalance"], summary["pipeline"]) == (None,) * 4
    assert [(each["description"], each["ranks"], each["straggler"]) for each in summary["communicators"]] == [
        ("default_pg", [0, 1, 2, 3], None), ("tensor", [0, 1], None), ("tensor", [2, 3], None), ("data", [0, 2], None),
        ("data", [1, 3], None)]
