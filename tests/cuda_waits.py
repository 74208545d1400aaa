"""A CUDA trace's event records, stream waits and synchronisations, in words."""
from string import ascii_uppercase

from traces import query

ROWS = """select d.*, c.name from (
    select time_ns, correlation, agent, queue, null as awaited, 'records' as kind from event_records union all
    select time_ns, correlation, agent, queue, awaited, 'waits' from stream_waits union all
    select time_ns, correlation, agent, queue, iif(scope = 'event', awaited, null), scope from synchronizations) d
    left join calls c on c.correlation = d.correlation and d.time_ns between c.begin_ns and c.end_ns order by time_ns"""


def story(trace):
    """A line for each row. Queues are A, B, C in the order of their first kernels, and records are #1, #2 and so on."""
    queues = query("select agent, queue from kernels group by 1, 2 order by min(correlation)", trace)
    letters, records, lines = dict(zip(queues, ascii_uppercase)), {0: "unknown"}, []
    for _, correlation, agent, queue, awaited, kind, call in query(ROWS, trace):
        assert call, "each row lies within its call"
        if kind == "records":
            records[correlation], awaited = f"#{len(records)}", correlation
        place = letters[agent, queue] if queue is not None else agent
        lines.append(" ".join(str(word) for word in (f"{call}:", kind, place, records.get(awaited, awaited)) if word is not None))
    return lines
