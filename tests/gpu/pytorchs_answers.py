"""Runs a job, and writes what PyTorch's own tools say of it. usage: this profiler|flops OUTPUT JOB [ARGUMENT]..."""
import json
import runpy
import sys
from collections import Counter
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode


def profiler(job):
    """Each piece of device work counts for the operator that launched it, as in key_averages(), which takes minutes."""
    with torch.profiler.profile() as profile:
        job()
    events = profile.profiler.kineto_results.events()
    # CUPTI's own events, such as "Command Buffer Full", take the id of the operator that they lie in.
    operators = {event.correlation_id(): event for event in sorted(events, key=lambda event: -event.start_ns())
                 if event.device_type().name == "CPU" and event.linked_correlation_id() == 0}
    first_end = min(event.end_ns() for event in operators.values() if event.name().startswith("Optimizer.step#"))
    times, later = Counter(), Counter()
    for event in events:
        operator = operators.get(event.linked_correlation_id())
        if operator and event.device_type().name == "CUDA" and not event.is_user_annotation():
            times[operator.name()] += event.duration_ns()
            later[operator.name()] += event.duration_ns() if operator.start_ns() > first_end else 0
    return {"operators": times, "after_first_step": later, "peak": torch.cuda.max_memory_allocated()}


def flops(job):
    with FlopCounterMode(display=False) as counter:
        job()
    return counter.get_total_flops()


tool, output, *sys.argv = sys.argv[1:]
answer = globals()[tool](lambda: runpy.run_path(sys.argv[0], run_name="__main__"))
Path(output).write_text(json.dumps(answer))
