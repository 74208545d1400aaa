"""What torch.profiler's files say of process groups, collectives, memory and steps."""
import json

import cases
import pytest
from traces import bag, tables_of

PINNED, PAGEABLE = 1, 2
ALLOCATE, FREE = 0, 1
ALL_GATHER = {"Collective name": "_allgather_base", "In msg nelems": 8, "Out msg nelems": 512, "Group size": 64, "Seq": 9,
              "dtype": "BFloat16", "Process Group Name": "3", "Process Group Ranks": "[0, 2, 4, ..., 126]"}


def test_each_group_and_each_kernel_that_names_a_collective():
    tables = tables_of(cases.groups_late_rank() / "rank2.json")
    assert bag(tables["communicator"], "name size ranks").keys() == {("2", 2, "[2,3]"), ("0", 4, "[0,1,2,3]")}
    names = {row["id"]: row["name"] for row in tables["communicator"]}
    assert bag([{**row, "group": names[row["communicator"]]} for row in tables["collective"]], "group name bytes") == {
        ("2", "allreduce", 100 * 4096 * 4): 24, ("0", "allreduce", 400 * 4096 * 4): 6}
    key = "process backend correlation"
    assert bag(tables["collective"], key) == bag([row for row in tables["dispatch"] if "nccl" in row["name"]], key)


@pytest.mark.parametrize("world, groups, ranks", [(128, {}, None), (128, {"3": range(0, 128, 2)}, range(0, 128, 2)),
                                                  (64, {}, range(64))])
def test_a_shortened_list_of_ranks_is_not_taken_for_the_whole(world, groups, ranks):
    job = cases.Job(0, world)
    job.groups = {name: list(members) for name, members in groups.items()}
    job.launch("gather", 10, **ALL_GATHER)
    group, = tables_of(cases.write_json("trace", job))["communicator"]
    assert (group["size"], json.loads(group["ranks"] or "null")) == (64, ranks and list(ranks))


def test_a_collective_that_only_its_operator_describes_and_whose_kernel_has_no_correlation():
    job = cases.Job()
    job.span("cpu_op", "record_param_comms", job.host, 50, **{"External id": 70}, **ALL_GATHER)
    for name, operator in (("pack", 71), ("gather", 70), ("unpack", 72)):
        del job.launch(name, 10, **{"External id": operator})["args"]["correlation"]
    tables = tables_of(cases.write_json("trace", job))
    collective, = tables["collective"]
    assert (collective["name"], collective["sequence"], collective["bytes"]) == ("_allgather_base", 9, 1024)
    assert [row["name"] for row in tables["dispatch"] if row["correlation"] == collective["correlation"]] == ["gather"]


def test_the_host_side_of_a_copy():
    job = cases.Job()
    for name in ("HtoD (Pageable -> Device)", "DtoH (Device -> Pinned)", "DtoD (Device -> Device)"):
        job.span("gpu_memcpy", "Memcpy " + name, job.host, 1)
    assert [row["host_memory"] for row in tables_of(cases.write_json("trace", job))["copy"]] == [PAGEABLE, PINNED, 0]


def test_the_allocator_s_totals_and_frees_without_an_address():
    assert max(row["total_bytes"] for row in tables_of(cases.memory_held_before())["allocation"]) == 221 * cases.MIB
    assert bag(tables_of(cases.memory_no_address())["allocation"], "action address agent bytes total_bytes") == {
        (action, 0, 0, size * cases.MIB, None): 3 for action in (ALLOCATE, FREE) for size in (8, 12, 16, 24)}


@pytest.mark.parametrize("case", [cases.steps_old_operator, cases.steps_old_cpu_op])
def test_a_step_is_a_range_whatever_its_category(case):
    assert [row["name"] for row in tables_of(case())["range"]] == [f"ProfilerStep#{number}" for number in range(5, 9)]
