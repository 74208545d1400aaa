"""What only a real driver and CUPTI can show. The programs are in programs/cuda_features.cu."""
import json

import pytest
from harness import needs_gpu, script
from traces import export, query

pytestmark = needs_gpu
GIB = 1 << 30


@pytest.fixture
def feature(record):
    return lambda text, *flags: record(script("cuda_features", text), *flags).whole()


def test_kernels_that_may_start_early_are_marked_on_streams_and_in_graphs(feature):
    trace = feature("early-start").path
    assert query("select name, start, graph_node != 0, count(*) from kernels group by 1, 2, 3", trace) == [
        ("dependent", "early", 0, 20), ("dependent", "early", 1, 5),
        ("primary", "in order", 0, 20), ("primary", "in order", 1, 5)]


def test_mapped_memory_is_held_for_as_long_as_it_is_mapped(feature):
    recording = feature("mapped tick")
    assert [peak["bytes"] for peak in recording.report["peak_memory"]] == [GIB]
    assert query(f"""select action from (select time_ns, action from allocations where bytes = {GIB} union all
                     select begin_ns, name from ranges) order by time_ns""", recording.path) == [
        ("allocate",), ("still mapped",), ("free",)] * 2


def test_a_pools_reserve_is_recorded_beside_its_allocations(feature):
    recording = feature("pool tick")
    sizes = [size for size, in query("""select sum(iif(action = 'free', -bytes, bytes)) over (order by time_ns)
                                        from allocations where kind = 'pool reserve'""", recording.path)]
    assert (max(sizes), sizes[-1]) == (int(recording.stdout), 0)
    assert [peak["bytes"] for peak in recording.report["peak_memory"]] == [GIB]


def test_page_migration_is_recorded_within_the_kernel_that_caused_it(feature):
    trace = feature("managed").path
    assert query("select direction, migration, sum(bytes) from copies group by 1, 2", trace) == [
        ("device to host", "prefetch", GIB // 4), ("host to device", "page fault", GIB)]
    assert query("""select (select coalesce(sum(bytes), 0) from copies where begin_ns between k.begin_ns and k.end_ns)
                    from kernels k order by id""", trace) == [(pytest.approx(GIB, rel=0.01),), (0,)]


def test_a_burst_of_migrations_is_whole_or_said_not_to_be(record):
    recording = record(script("cuda_features", "managed-burst"))
    (moved,), = query("select sum(bytes) from copies where migration = 'page fault'", recording.path)
    assert moved > GIB / 2 and (moved == GIB or "migrations may be missing" in recording.report["problems"][0])


def test_an_updated_graph_has_the_sites_of_its_update_from_its_next_launch_on(feature):
    assert query("""select k.name, f.function from kernels k join frames f on f.id = k.captured_ranges
                    order by k.begin_ns""", feature("graph-update").path) == [
        ("tick", "first"), ("spin", "first"), ("tick", "second"), ("spin", "second"), ("tick", "third"), ("spin", "second")]


def test_graphs_that_the_device_launches_are_timed(feature):
    recording = feature("graph device-graph")
    assert query("select count(*), min(duration_ns) from kernels where name like '%launched by%'", recording.path) == [
        (3, pytest.approx(10e6, rel=0.05))]
    assert recording.counts()["tick"] == 1 and "only as a whole" in recording.stderr


def test_a_loop_on_the_device_is_recorded_round_by_round(feature):
    assert feature("device-loop").counts() == {"spin": 4, "count_down": 4}


def test_a_kernel_of_a_green_context_has_its_compute_units(feature):
    recording = feature("green")
    assert query("select name, compute_units from kernels order by 1", recording.path) == [
        ("spin", int(recording.stdout)), ("tick", None)]


def test_streams_are_exported_under_their_names(feature):
    events = json.loads(export("chrome", "out.json", feature("stream-names green").path).read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    named = [(event["name"], tracks[event["tid"]].split(", ")[-1]) for event in events if event.get("cat") == "kernel"]
    assert sorted(named) == [("spin", "compute"), ("spin", "green"), ("tick", "compute"), ("tick", "default")]
