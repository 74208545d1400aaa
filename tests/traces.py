"""Made-up traces with known contents, and ways to look into any."""
import csv
import json
import random
import shutil
from collections import Counter, defaultdict
from pathlib import Path

from harness import ROOT, Recording, gputap

FIXTURES = ROOT / "tests/fixtures"
SAMPLES = ROOT.parent / "shared/samples"
ODD_NAMES = ['say "hi", twice', "two\nlines\r\n", "=cmd()", "'=quoted", "+1", "-", "@x", "\ttab", " edges ", "a;b|c",
             "back\\slash", "é漢😀", "\x1b[31m", '"', "None", "1,234"]


def export(format, out, *arguments):
    done = gputap("export", "--format", format, "-o", out, *arguments)
    assert done.returncode == 0, done.stderr
    return Path(out)


def tables_of(*traces):
    """What any traces hold, by way of a converted copy."""
    return Recording(export("gputap", "converted.gputap", "--force", *traces), 0, "", "").tables


def query(sql, *traces):
    done = gputap("query", "--json", sql, *traces)
    assert done.returncode == 0, done.stderr
    return [tuple(row.values()) for row in json.loads(done.stdout)]


def bag(rows, columns):
    return Counter(tuple(row[column] for column in columns.split()) for row in rows)


def rows_of(pattern):
    """Of the only CSV file that matches."""
    path, = Path().glob(pattern)
    return list(csv.DictReader(path.open()))


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return [row for row in csv.reader(file, strict=True) if row]


class Model:
    """A trace as rows of the plain tables. It becomes a real one by way of their CSV."""
    columns = {}

    def __init__(self):
        self.rows = defaultdict(list)

    def add(self, table, **row):
        self.rows[table].append(row)
        return row

    def save(self, name):
        if not Model.columns:
            empty = export("csv", "headers", FIXTURES / "version-1.gputap")
            Model.columns = {path.stem: read_csv(path)[0] for path in empty.iterdir()}
            shutil.rmtree(empty)
        folder = Path(name + "-tables")
        folder.mkdir()
        for table, rows in self.rows.items():
            with open(folder / f"{table}.csv", "w", newline="", encoding="utf-8", errors="surrogateescape") as file:
                writer = csv.DictWriter(file, Model.columns[table], quoting=csv.QUOTE_NONNUMERIC)
                writer.writeheader()
                writer.writerows({key: guarded(value) for key, value in row.items()} for row in rows)
        return export("gputap", name + ".gputap", folder)


def guarded(value):
    return "'" + value if isinstance(value, str) and value.lstrip("'")[:1] in tuple("=+-@\t\r") else value


def random_model(seed, launches=40, processes=2):
    """Everything overlaps, some times are equal, and graphs launch many kernels from one call."""
    rng, model = random.Random(seed), Model()
    start = rng.choice([5_000, 622_108_776_102_152, 9_100_000_000_000_001])
    step = rng.choice([1, 1000])

    def span(earliest):
        begin = earliest + step * rng.randrange(1, 300)
        return {"begin_ns": begin, "end_ns": begin + step * rng.choice([0, 1, 7, rng.randrange(400)])}

    def name():
        return rng.choice(["gemm<float>(float*, int)", "copy_rows", *ODD_NAMES])

    model.add("clock_anchor", time_ns=start, wall_ns=1_790_000_000_123_456_789)
    for process in range(1, processes + 1):
        backend = rng.choice(["cuda", "hsa", "opencl"])
        own = {"process": process, "backend": backend}
        model.add("processes", process=process, pid=400 + 10 * process, rank=process - 1, command=name())
        for agent in (5, 6):
            model.add("agents", **own, agent=agent, device=agent - 5, kind="gpu", name=name(), node=agent - 3, compute_units=104)
        dispatch = 0
        for correlation in range(1, launches + 1):
            host = {"process": process, "thread": 400 + 10 * process + rng.randrange(2)}
            call = model.add("calls", **span(start), **host, backend=backend, correlation=correlation,
                             name=rng.choice(["hipLaunchKernel", "cuLaunchKernel", "hsa_signal_wait", name()]),
                             result=rng.choice([0, -5]))
            work = {**own, "correlation": correlation, "agent": rng.choice([5, 6]), "queue": rng.randrange(2)}
            nodes = rng.choice([0, 1, 1, 3])
            for node in range(nodes):
                dispatch += 1
                kernel = model.add(
                    "kernels", **span(call["begin_ns"]), **work, thread=host["thread"], id=dispatch, name=name(),
                    graph_node=node + 1 if nodes > 1 else 0, grid_x=rng.choice([1000, 4096]), grid_y=2, grid_z=1, workgroup_x=64,
                    workgroup_y=1, workgroup_z=1, lds_bytes=rng.choice([0, 1024]), scratch_bytes=16, vector_registers=32,
                    accumulation_registers=0, scalar_registers=24, wave_size=64)
                for counter in rng.sample(["SQ_WAVES", "L2 hit, %"], rng.randrange(3)):
                    model.add("counters", **own, begin_ns=kernel["begin_ns"], end_ns=kernel["end_ns"], dispatch=dispatch,
                              agent=work["agent"], kernel=kernel["name"], name=counter, value=rng.choice([0, 0.25, 2**40, -1.5]))
            if nodes == 0:
                model.add("copies", **span(call["begin_ns"]), **work, bytes=rng.randrange(2**33),
                          direction=rng.choice(["host to device", "device to host", "device to device"]))
                model.add(rng.choice(["fills", "barriers"]), **span(call["begin_ns"]), **work)
            marker = model.add("ranges", **span(start), **host, name=name(), domain=rng.choice(["", "io"]),
                               kind=rng.choice(["nested", "start and stop", "mark"]))
            marker["end_ns"] = marker["begin_ns"] if marker["kind"] == "mark" else marker["end_ns"] + 1
            if correlation % 4 == 0:
                model.add("operators", **span(start), **host, id=correlation, name=name(), shapes="[[2,3],[]]", details='{"a":1}')
                model.add("python_calls", **span(start), **host, id=correlation, parent=correlation - 4, name=name())
                model.add("allocations", time_ns=call["begin_ns"], **own, agent=5, address=2**63 + correlation, bytes=64,
                          kind="device", action="allocate")
        model.add("code_objects", time_ns=start, **own, uri="file:///a#offset=1", bytes=9, action="load")
        model.add("unfinished", time_ns=start + 1, **own, correlation=launches + 1, name="stuck", kind="kernel", thread=1)
    return model
