"""Property: exporting a trace and importing it again keeps all that the format can hold."""
import csv
from collections import Counter

import pytest
from traces import bag, export, random_model, read_csv, tables_of

EVENTS = "dispatch copy fill barrier counter call range operation python_call allocation code_object launch".split()
RESOURCES = "lds_bytes scratch_bytes vector_registers accumulation_registers scalar_registers"
XYZ = "grid_x grid_y grid_z workgroup_x workgroup_y workgroup_z"
COUNTERS = "pid begin end name value"
CALLS = "pid begin end name correlation"
HOLDS = {
    "rocprof-v1": {"dispatch": f"pid begin end name correlation thread node queue items {RESOURCES} wave_size",
                   "counter": COUNTERS + " kernel", "copy": "pid begin end direction bytes correlation node queue",
                   "fill": "pid begin end correlation node", "call": CALLS + " thread", "range": "pid begin end name thread"},
    "rocprof-v2": {"dispatch": f"pid begin end id plain_name correlation thread node queue items {RESOURCES} wave_size",
                   "counter": COUNTERS + " dispatch", "copy": "pid begin end direction correlation",
                   "fill": "pid begin end correlation",
                   "barrier": "pid begin end correlation", "call": CALLS, "range": "pid begin end name"},
    "rocprof-v3": {"dispatch": f"pid begin end id name correlation thread node queue {XYZ} {RESOURCES}",
                   "counter": COUNTERS + " dispatch kernel", "copy": "pid begin end direction correlation node",
                   "call": CALLS + " thread", "range": "pid begin end name thread", "agent": "pid node index name compute_units"},
}
HOLDS["rocprof-v3-json"] = HOLDS["rocpd"] = {**HOLDS["rocprof-v3"], "copy": HOLDS["rocprof-v3"]["copy"] + " bytes"}
HOLDS["rocprof-v2-legacy"] = {**HOLDS["rocprof-v2"], "dispatch": HOLDS["rocprof-v2"]["dispatch"].replace(" correlation", "")}


def comparable(tables):
    """With pids and nodes for the numbers that each file gives out anew."""
    pids = {row["process"]: row["pid"] for row in tables["process"]}
    nodes = {(row["process"], row["agent"]): row["node"] for row in tables["agent"]}
    for table in (*EVENTS, "agent", "process"):
        for row in tables[table]:
            row["node"] = nodes.get((row["process"], row.get("agent")))
            row["pid"] = pids[row.pop("process")]
    for row in tables["dispatch"]:
        row["items"] = tuple(row[f"{what}_x"] * row[f"{what}_y"] * row[f"{what}_z"] for what in ("grid", "workgroup"))
        row["plain_name"] = row["name"].replace('"', "'")
    return tables


@pytest.mark.parametrize("seed", range(3))
def test_each_format_keeps_what_it_can_hold(seed):
    model = random_model(seed)
    trace = model.save("original")
    original = comparable(tables_of(trace))
    assert bag(original["dispatch"], "begin end name") == bag(model.rows["kernels"], "begin_ns end_ns name")
    assert all(original[table] for table in EVENTS)

    everything = {table: " ".join(original[table][0]) for table in (*EVENTS, "agent")} | {"process": "pid rank command"}
    for format, out in [*((name, name) for name in (*HOLDS, "csv", "sqlite")), ("chrome", "one.json.gz"), ("chrome", "each/")]:
        again = comparable(tables_of(export(format, out, trace)))
        for table, columns in HOLDS.get(format, everything).items():
            assert bag(again[table], columns) == bag(original[table], columns), (format, out, table)
        assert (again["notice"], again["loss"], len(again["run_end"])) == ([], [], 1)


def test_tables_exported_before_counters_were_collected_lack_some_columns():
    added = set("timing weight dies shader_engines arrays_per_engine simds_per_unit waves_per_unit memory_bytes_per_second "
                "unit description".split())
    trace = random_model(1).save("original")
    folder, removed = export("csv", "tables", trace), set()
    for path in folder.iterdir():
        rows = read_csv(path)
        removed |= added & set(rows[0])
        with open(path, "w", newline="", encoding="utf-8") as file:
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows(
                [cell for name, cell in zip(rows[0], row) if name not in added] for row in rows)
    assert removed >= {"timing", "weight", "dies"}
    original, again = comparable(tables_of(trace)), comparable(tables_of(folder))
    for table in (*EVENTS, "agent"):
        columns = " ".join(original[table][0])
        assert bag(again[table], columns) == bag(original[table], columns), table


def test_rows_in_any_order_come_out_in_order_of_time():
    """So many that no export holds them all at once."""
    model = random_model(0, launches=0, processes=1)
    times = [1000 + index * 7919 % 150_001 for index in range(150_001)]
    model.rows["calls"] = [{"begin_ns": time, "end_ns": time + 5, "process": 1} for time in times]
    rows = (export("csv", "out", model.save("shuffled")) / "calls.csv").read_text().splitlines()[1:]
    assert [int(row.partition(",")[0]) for row in rows] == sorted(times) and len(Counter(times)) == len(times)
