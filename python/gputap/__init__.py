"""A GPU profiler's traces in Python: reports as dicts, tables as Arrow streams, and ranges from inside a job.

    trace = gputap.open("run.gputap")
    trace.report()["findings"][0]["remedy"]
    polars.DataFrame(trace.table("kernels"))
"""
from ._annotations import is_recorded, mark, pause, range, resume
from ._command import Error, TraceWarning
from ._trace import Rows, Trace, diff, open

__all__ = ["Error", "Rows", "Trace", "TraceWarning", "diff", "is_recorded", "mark", "open", "pause", "range", "resume"]
