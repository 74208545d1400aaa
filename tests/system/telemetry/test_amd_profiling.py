"""RDC's profiling fields on the simulated device. See stand_ins/libaqlprofile.cpp for what each wave counts."""
import fcntl
import json
from pathlib import Path
from statistics import median

import pytest
from harness import BUILD, program, wait_until
from watching import sample, without_gpu

FIELDS = list(range(800, 811))
OK, NOT_LOADED, NOT_FOUND, CONFLICT, NO_DATA, NO_PERMISSION, DISABLED = 0, 3, 6, 7, 13, 14, 16
WAVES = 'gputap_gpu_waves_per_second{gpu="0"}'


def with_rdc(rocm, text, machine={"AMDSIM_MACHINE": "machine"}, rdc=None, **env):
    """hsa_app, with the module loaded ahead of the runtime. Returns what loading gave, and each round."""
    Path("machine").mkdir(exist_ok=True)
    libraries = f"{BUILD}/lib/compat:{rocm.env()['LD_LIBRARY_PATH']}"
    bootstrap = f"call:rdc_bootstrap:{program('librdc_bootstrap.so')}" if rdc else ""
    done = rocm.run("hsa_app", f"open:{program('librdc_host.so')} {bootstrap} call:rdc_load {text}",
                    LD_LIBRARY_PATH=libraries, RDC_STAND_IN_HAS=rdc, **machine, **env)
    loading, *rounds = map(json.loads, done.stdout.splitlines())
    return loading, rounds


def values_of(round, gpu):
    return {field: value if status == OK else status for at, field, status, _, _, value, _ in round["values"] if at == gpu}


def statuses_of(round):
    return {row[2] for row in round["values"]}


def under_load(rocm, **env):
    """The last of two GPUs runs kernels of two waves back to back, while RDC's thread polls both."""
    return with_rdc(rocm, "init call:rdc_watch:2 call:rdc_start_polling launch:3000 sync call:rdc_stop_polling call:rdc_unwatch",
                    AMDSIM_GPUS=2, AMDSIM_KERNEL_NS=500_000, **env)


def test_rdcs_sequence_gives_right_values_under_load_from_its_threads(rocm):
    loading, rounds = under_load(rocm)
    assert loading == {"init": OK, "query": OK, "ids": FIELDS}
    ran = rocm.dispatches()
    busy = [round for round in rounds if ran[0]["end"] < round["begin"] and round["end"] < ran[-1]["start"]]
    assert len(ran) == 3000 and len(busy) > 3
    for round in busy:
        assert [row[:2] for row in round["values"]] == [[gpu, field] for gpu in (0, 1) for field in FIELDS]
        assert {row[6] for row in round["values"]} == {16, 6} and {row[4] for row in round["values"] if row[2] == OK} == {1}
        assert [values_of(round, 0)[field] for field in (800, 802, 806, 810)] == [NO_DATA, 0, 0, 0]
    counted = [values for values in (values_of(round, 1) for round in busy) if values[802] and values[810]]
    # In 10 ms, by the device's own log. A loaded host holds the device up now and then.
    at_full_pace = 2 * 1e7 / median(following["start"] - row["start"] for row, following in zip(ran, ran[1:]))
    on_average = 2 * 1e7 * len(ran) / (ran[-1]["end"] - ran[0]["start"])
    for field, per_wave in ((802, 1), (810, (64 * (2 * 37 + 35 + 36) + 512 * 51) * 100)):
        assert 0.6 * on_average < median(values[field] for values in counted) / per_wave < 1.3 * at_full_pace
    # A kernel may end between the reads of two registers.
    ratios = [(each[800], each[804], each[801] / each[802], each[805] * each[803] / each[801]) for each in counted]
    assert list(map(median, zip(*ratios))) == pytest.approx([100 * 4 * 74 / (2 * 104 * 32), 100 * 72 / (2 * 416), 2, 1], rel=0.03)
    assert [(row["gpu"], row["lock"]) for row in rocm.log("profiler")] == [(0, 1), (1, 1), (0, 0), (1, 0)]


def metrics_file(path, occupancy):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"<gfx90a><metric name=OccupancyPercent expr={occupancy}+0*SQ_WAVES></metric></gfx90a>")
    return path


def test_definitions_come_from_rocp_metrics_then_a_loaded_library_then_rocm_path(one_rocm):
    def occupancy(**env):
        _, (round,) = with_rdc(one_rocm, "call:rdc_watch:1 call:rdc_get", **env)
        return values_of(round, 0)[800]

    place = "libexec/rocprofiler/counters/derived_counters.xml"
    metrics_file(f"named/{place}", 11)
    metrics_file(f"loaded/{place}", 22)
    Path("loaded/lib").mkdir()
    Path("loaded/lib/librocprofiler64.so.2").symlink_to(program("librdc_module.so"))
    loaded = {"ROCM_PATH": "named", "preload": Path("loaded/lib/librocprofiler64.so.2").absolute()}
    assert [occupancy(ROCM_PATH="named"), occupancy(**loaded), occupancy(**loaded, ROCP_METRICS=metrics_file("own.xml", 33))] == [
        11, 22, 33]


@pytest.mark.parametrize("env, status", [({"RDC_DISABLE_ROCP": "1"}, DISABLED), ({"ROCP_METRICS": "missing.xml"}, NOT_LOADED)])
def test_a_module_that_did_not_start_answers_no_further_call(one_rocm, env, status):
    assert with_rdc(one_rocm, "init launch:3 sync", **env)[0] == {"init": status, "query": NOT_LOADED, "ids": []}


def rates_file():
    """Whatever the window, each rate is 3 a millisecond."""
    Path("rates.xml").write_text("".join(f"<metric name={name} expr=3*duration_ns/1000000+0*GRBM_COUNT></metric>" for name in (
        "FETCH_SIZE", "WRITE_SIZE", "TOTAL_16_OPS", "TOTAL_32_OPS", "TOTAL_64_OPS")))
    return "rates.xml"


@pytest.mark.parametrize("rdc, rate, disabled", [
    ("nothing", 3, 15), ("eeprom", 3, 16), ("eeprom percent", 3000, 16), (None, 3000, 16)])
def test_each_rdc_gets_its_own_unit_and_status(one_rocm, rdc, rate, disabled):
    _, (round,) = with_rdc(one_rocm, "call:rdc_watch:1 call:rdc_get", rdc=rdc, ROCP_METRICS=rates_file())
    assert [values_of(round, 0)[field] for field in range(806, 811)] == pytest.approx([rate] * 5)
    assert with_rdc(one_rocm, "", rdc=rdc, RDC_DISABLE_ROCP=1)[0]["init"] == disabled


@without_gpu
@pytest.mark.parametrize("flags", [[], ["--module", BUILD / "lib/compat/librdc_rocp.so"]])
def test_gputaps_own_rates_are_in_base_units_from_either_module(one_rocm, flags):
    gpu, = sample("-e", "memory_read,fp64_operations", *flags, env=one_rocm.env(ROCP_METRICS=rates_file()))["gpus"]
    assert (gpu["memory_read"], gpu["fp64_operations"]) == pytest.approx((3000 * 1024, 3000))


def test_a_packed_index_reaches_its_gpu_and_is_answered_under_that_index(one_rocm):
    partition, cpu = 1 << 27, 1 << 29
    absent = [partition | 1 << 11 | 1, partition | 2, cpu | 1]
    watch = " ".join(f"call:rdc_watch_index:{index}" for index in [partition | 1, *absent])
    _, (round,) = with_rdc(one_rocm, f"{watch} call:rdc_get call:rdc_unwatch", AMDSIM_GPUS=2, ROCP_METRICS=rates_file())
    assert values_of(round, partition | 1)[806] == pytest.approx(3000)
    assert [set(values_of(round, index).values()) for index in absent] == [{NOT_FOUND}] * 3
    assert [(row["gpu"], row["lock"]) for row in one_rocm.log("profiler")] == [(1, 1), (1, 0)]


def test_fields_are_absent_while_another_profiler_has_the_drivers_lock(one_rocm):
    Path("machine").mkdir()
    with open("machine/profiler0", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _, (round,) = with_rdc(one_rocm, "call:rdc_watch:1 call:rdc_get")
    assert statuses_of(round) == {CONFLICT}


def test_without_the_drivers_switch_a_zero_for_other_programs_waves_is_absent(one_rocm):
    _, (round,) = with_rdc(one_rocm, "call:rdc_watch:1 call:rdc_get", machine={})
    assert [values_of(round, 0)[field] for field in (802, 810, 803)] == [NO_PERMISSION, NO_PERMISSION, 0]


@without_gpu
def test_fields_are_absent_while_gputap_counts_and_come_back(one_rocm, serve, start):
    Path("machine").mkdir()
    server = serve("-e", "waves", "--interval", "100ms", env=one_rocm.env(AMDSIM_MACHINE="machine"))
    assert server.scrape()[WAVES] == 0
    job = start(one_rocm.command("hsa_app", "init launch:3 sync say:counting read"), "--counters", "SQ_WAVES",
                env=one_rocm.env(AMDSIM_MACHINE="machine"))
    assert job.line() == "counting"
    wait_until(lambda: WAVES not in server.scrape())
    assert server.get("/health")[0] == 200 and server.scrape()['gputap_gpu_failing_fields{gpu="0"}'] == 0
    job.resume()
    assert [row["value"] for row in job.finish().whole().tables["counter"]] == [2, 2, 2]
    wait_until(lambda: WAVES in server.scrape())
    assert server.stop() == ["gputap: no waves of GPU 0: a profiler has the counters"]


@without_gpu
def test_counters_are_left_alone_unless_their_fields_are_named_and_join_the_cards_of_sysfs(one_rocm):
    device = Path("sys/devices/0000:02:00.0")
    device.mkdir(parents=True)
    (device / "vendor").write_text("0x1002\n")
    (device / "gpu_busy_percent").write_text("40\n")
    Path("sys/class/drm/card0").mkdir(parents=True)
    Path("sys/class/drm/card0/device").symlink_to(device.resolve())
    Path("machine").mkdir()
    env = one_rocm.env(AMDSIM_GPUS=2, AMDSIM_MACHINE="machine", GPUTAP_SYSFS="sys")
    assert len(sample(env=env)["gpus"]) == 1 and not env["AMDSIM_LOG"].exists()
    gpus = sample("-e", "pci_address,utilization,waves", env=env)["gpus"]
    assert [list(gpu.values())[3:] for gpu in gpus] == [["0000:02:00.0", 0.4, 0], ["0000:01:00.0", None, 0]]
