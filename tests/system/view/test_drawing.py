"""What `gputap view` draws and says of an event, beside what `query` and `report` say."""
import random
from collections import defaultdict

import pytest
from harness import report
from jobs import MS, US, Rank
from traces import FIXTURES, Model, query, random_model
from viewing import TILE_COLUMNS

LLAMA = FIXTURES / "jobs/llama_trainer.gputap"
WORK = " union all ".join(f"select process, agent, queue, begin_ns, duration_ns, {name} as name from {table}" for table, name in (
    ("kernels", "name"), ("copies", "direction"), ("fills", "'fill'"), ("barriers", "'barrier'")))
# Of each kind of track: its events, with the track's key.
TRACKS = {"stream": f"select process || '.' || agent || '.' || queue as track, begin_ns, duration_ns, name from ({WORK})",
          "calls": "select process || '.' || thread || '.0' as track, begin_ns, duration_ns, name from calls"}


def short_key(track):
    process, _, owner, part = track["key"].split(".")
    return f"{process}.{int(owner) % 2**32}.{part}"


def origin_of(trace):
    return query("select begin_ns from run", trace)[0][0]


def bursts(seed):
    """Spacings and durations from nanoseconds to milliseconds, on streams whose kernels overlap."""
    rng, rank = random.Random(seed), Rank(Model())
    time = rank.host
    for number in range(12_000):
        scale = 10 ** (number // 700 % 4 * 1.5)
        time += int(rng.expovariate(1) * scale) + (rng.random() < 0.001) * 50 * MS
        rank.model.add("kernels", **rank.own, begin_ns=time, end_ns=time + int(rng.paretovariate(1.2) * scale / 4), agent=0,
                       queue=int(rng.random() < 0.1), name=f"k{rng.randrange(40)}", id=number)
    return rank.model.save("bursts")


@pytest.mark.parametrize("make", [lambda: bursts(1), lambda: random_model(2, 300).save("random"), lambda: LLAMA],
                         ids=["bursts", "everything overlaps", "a real job"])
def test_each_column_has_the_count_the_time_and_the_longest_that_query_gives(view, make):
    trace, rng = make(), random.Random(1)
    viewer, origin = view(trace).ready(), origin_of(trace)
    begins = [begin - origin for begin, in query("select begin_ns from kernels", trace)]
    compared = 0
    for _ in range(12):
        level = rng.randrange(max(begins).bit_length())
        first = max(0, (rng.choice(begins) >> level) // TILE_COLUMNS - 1)
        low, high = (tile * TILE_COLUMNS << level for tile in (first, first + 3))
        for kind, events in TRACKS.items():
            expected = {(track, column): rest for track, column, *rest in query(
                f"""with own as (select track, (begin_ns - {origin}) >> {level} as at, duration_ns, name from ({events})
                                 where begin_ns >= {origin + low} and begin_ns < {origin + high})
                    select track, at, count(*), sum(duration_ns), group_concat(iif(duration_ns = most, name, null), char(1))
                    from (select *, max(duration_ns) over (partition by track, at) as most from own) group by 1, 2""", trace)}
            drawn = defaultdict(list)
            for track in viewer.tracks(kind):
                for _, begin, end, label, count, busy in viewer.runs(track, level, range(first, first + 3)):
                    assert busy <= end - begin and (begin >= low or (count == 1 and end > low))
                    if begin >= low:
                        drawn[short_key(track), begin >> level].append((count, busy, label))
            names = viewer.names(label for runs in drawn.values() for _, _, label in runs)
            assert drawn.keys() == expected.keys()
            for column, (count, busy, longest) in expected.items():
                counts, times, labels = zip(*drawn[column])
                assert (sum(counts), sum(times)) == (count, busy)
                assert {names[label] for label in labels} & set(longest.split("\x01"))
            compared += len(expected)
    assert compared > 500


def test_a_kernel_leads_to_its_launch_operator_shapes_module_and_line(view):
    viewer, origin = view(LLAMA).ready(), origin_of(LLAMA)
    stream, = viewer.tracks("stream")
    products = query("""select k.begin_ns, c.begin_ns, k.operator, k.module, k.step, k.file, k.line, k.shapes
                        from kernels k join calls c using (correlation) where k.flops and k.step""", LLAMA)
    for begin, called, operator, module, step, file, line, shapes in random.Random(1).sample(products, 8):
        seen = viewer.event(stream["first_row"], begin - origin)
        assert (seen["launches"], seen["step"], seen["site"]) == (called - origin, step, [file, line])
        assert operator in seen["facts"]["Operator"] and seen["facts"]["Module"].startswith(module)
        assert seen["facts"]["Shapes"].startswith(shapes[2:].split("]")[0].replace(",", "x").replace(" ", ""))
        assert 0 < seen["share"] < 1


def test_waits_lead_to_the_work_that_they_were_for(view):
    rank = Rank(Model())
    origin = rank.host
    rank.launch("producer", 10 * MS, queue=1)
    rank.call("cudaEventRecord", 11)
    rank.model.add("event_records", **rank.own, time_ns=rank.host, correlation=2, agent=0, queue=1)
    rank.launch("after the event", 5 * MS, queue=1)
    rank.call("cudaStreamWaitEvent", 12)
    rank.model.add("stream_waits", **rank.own, time_ns=rank.host, correlation=4, awaited=2, agent=0, queue=2)
    rank.launch("consumer", 90 * MS, queue=2, not_before=origin + 10 * MS + 6 * US)
    rank.sync(13)
    rank.model.add("synchronizations", **rank.own, time_ns=rank.host - 1, correlation=6, agent=0, scope="device")
    viewer = view(rank.model.save("waits")).ready()
    at = {name: (row, begin) for kind in TRACKS for track in viewer.tracks(kind) for row, begin, _, name in viewer.slices(track)}
    assert viewer.event(*at["consumer"])["awaited"] == at["producer"][1]
    assert viewer.event(*at["cudaStreamSynchronize"])["awaited"] == at["consumer"][1]
    later = viewer.event(*at["after the event"])
    assert later["ahead"] == at["producer"][1] and "awaited" not in later
    assert viewer.event(*at["cudaLaunchKernel"])["linked"] == 1


def test_a_collective_leads_to_the_rank_that_came_last(view):
    trace = FIXTURES / "ranks/slow_loader.gputap"
    viewer, origin = view(trace).ready(), origin_of(trace)
    members = defaultdict(list)
    for *key, begin, ns, process in query("""
            select m.name, c.sequence, k.begin_ns, k.duration_ns, k.process from kernels k
            join collectives c using (process, correlation)
            join communicators m on (m.process, m.id) = (c.process, c.communicator)
            where c.name = 'allreduce' and k.communicates""", trace):
        members[tuple(key)].append((ns, begin - origin, process))
    rows = {track["process"]: track["first_row"] for track in viewer.tracks("collectives")}
    for last, *others in map(sorted, random.Random(1).sample(sorted(members.values()), 4)):
        seen = viewer.event(rows[others[-1][2]], others[-1][1])
        assert seen["awaited"] == last[1] and seen["facts"]["Collective"].startswith("allreduce")


def test_a_stretch_has_the_time_inside_it_and_the_whole_has_the_reports_breakdown(view):
    trace = FIXTURES / "faults/slow_loader.gputap"
    viewer, origin, whole, rng = view(trace).ready(), origin_of(trace), report(trace)["breakdown"], random.Random(3)
    parts = viewer.ask("stretch", **{"from": 0, "to": 10**12})["parts"]
    assert {f"{key}_ns": ns for key, ns in parts.items()}.items() <= {**whole, **whole["idle"]}.items()
    first, last = query("select min(begin_ns), max(end_ns) from kernels where step", trace)[0]
    for _ in range(5):
        low, high = sorted(rng.randrange(first, last) for _ in range(2))
        stretch = viewer.ask("stretch", **{"from": low - origin, "to": high - origin, "process": 1})
        assert sum(stretch["parts"].values()) == high - low
        assert {(each["name"], each["count"], each["ns"]) for each in stretch["work"]} >= set(query(
            f"""select name, count(*), sum(min(end_ns, {high}) - max(begin_ns, {low})) from kernels
                where begin_ns < {high} and end_ns > {low} group by 1""", trace))


def test_search_finds_every_name_of_the_reports_tables_and_goes_through_the_matches_in_order(view):
    viewer, origin = view(LLAMA).ready(), origin_of(LLAMA)
    data = viewer.ask("report")
    assert data["whole_names"]
    for table, key in ("kernels", "name"), ("copies", "name"), ("calls", "name"), ("ranges", "name"), ("modules", "path"):
        for row in data["report"][table]:
            assert viewer.find(row[key])["count"] >= (row["count"] if key == "name" else 1), row[key]
    begins = [begin - origin for begin, in query(
        "select begin_ns from calls where name = 'cudaStreamSynchronize' order by 1", LLAMA)]
    hit, met = {"begin": 0, "row": -1}, []
    while hit := viewer.ask("search", words="CUDAstream*nize", time=hit["begin"], row=hit["row"] + 1)["hit"]:
        met.append(hit)
    calls = [each for each in met if each["row"] % 2 == 0]
    assert [each["begin"] for each in calls] == begins
    assert viewer.ask("search", words="CUDAstream*nize", time=met[3]["begin"], row=met[3]["row"], backward=1)["hit"] == met[2]


def test_a_gap_shows_what_the_host_was_doing_and_what_was_not_measured_says_so(view):
    rank = Rank(Model())
    rank.model.add("ranges", process=1, begin_ns=rank.host, thread=1, name="left open", kind="nested")
    for _ in rank.steps(6):
        rank.sleep(8 * MS, 5)
        rank.launch("gemm", 1 * MS)
        rank.sync(20)
    rank.model.add("switches", process=1, time_ns=rank.host + MS, coverage="paused")
    rank.model.add("switches", process=1, time_ns=rank.host + 9 * MS, coverage="recorded")
    rank.sleep(10 * MS)
    rank.launch("gemm", 1 * MS)
    viewer = view(rank.model.save("job")).ready()
    drawn = {kind: [(end - begin, name) for _, begin, end, name in viewer.slices(viewer.tracks(kind)[0])]
             for kind in ("steps", "stack", "idle", "open_ranges", "pauses", "ranges")}
    assert drawn["steps"] == [(9 * MS + 5 * US, f"step {number}") for number in range(1, 7)]
    assert drawn["stack"].count((8 * MS, "/home/me/train.py:5 in main")) == 5
    assert drawn["idle"].count((8 * MS, "idle: the host was busy elsewhere")) == 5
    assert [name for _, name in drawn["open_ranges"]] == ["left open"] and len(drawn["ranges"]) == 6
    assert drawn["pauses"] == [(8 * MS, "paused")]


def test_memory_over_time_reaches_the_reports_peak_with_its_holders(view):
    viewer, peak = view(LLAMA).ready(), report(LLAMA)["peak_memory"][0]
    tensors, = (track for track in viewer.tracks("memory") if track["title"] == "Tensors")
    assert max(value for _, _, _, value, _, _ in viewer.runs(tensors, 40, [0])) == pytest.approx(peak["bytes"], rel=1e-6)
    chart = viewer.ask("report")["memory_charts"][0]
    column = chart["totals"].index(peak["bytes"])
    assert max(filter(None, chart["totals"])) == peak["bytes"]
    assert max(each["bytes"][column] for each in chart["lines"]) == peak["holders"][0]["bytes"]
