"""`record --telemetry`. The stand-in for NVML has GPUs that draw 100 and 200 W."""
import pytest
from counting import CUDA_STAND_IN
from harness import gputap, report, script
from perfetto import perfetto
from traces import Model, export, query
from watching import module, nvml, set_mode, without_gpu

pytestmark = without_gpu
OFTEN = ("--telemetry", "--telemetry-interval", "100ms")


def env():
    return {**CUDA_STAND_IN, "LD_LIBRARY_PATH": f"{CUDA_STAND_IN['LD_LIBRARY_PATH']}:{nvml()['LD_LIBRARY_PATH']}"}


@pytest.fixture
def job(record):
    return record(script("cuda_app_stand_in", "clock device:1 launch:3 sync sleep:500 clock"), *OFTEN, env=env()).whole()


def test_the_report_has_the_energy_of_the_gpus_that_the_job_used(job):
    idle, used = job.report["telemetry"]["gpus"]
    begin, end = map(int, job.lines)
    (first, last, rows), = query("select min(begin_ns), max(end_ns), count(*) from telemetry where name = 'energy' and gpu = 1",
                                 job.path)
    assert first < begin < end < last and rows > 2
    assert job.report["telemetry"]["energy_joules"] == used["energy_joules"] == pytest.approx(200 * (last - first) / 1e9, rel=0.1)
    assert (used["used"], used["peak_power_watts"], used["peak_memory_bytes"], used["throttled_ns"]) == (True, 200, 3 << 30, 0)
    assert not idle["used"] and idle["throttled_ns"] == pytest.approx(last - first, rel=0.1)
    assert used["mean_power_watts"] == pytest.approx(200, rel=0.1)
    assert used["fields"]["utilization"]["mean"] == pytest.approx(0.57) and "temperature" not in used["fields"]
    page = gputap("report", job.path).stdout
    assert "on 1 GPU that the job used" in page and "GPU 1: NVIDIA stand-in" in page and "peak CPU" in page


def test_exports_keep_it_and_perfetto_has_the_curves_beside_the_kernels(job):
    for format in ("csv", "sqlite", "gputap"):
        assert report(export(format, "out." + format, job.path))["telemetry"] == job.report["telemetry"]
    for format in ("perfetto", "chrome"):
        curves, kernels = perfetto(
            export(format, "out." + format, job.path),
            "t.name, upid, max(value) from counter join process_counter_track t on t.id = track_id"
            " where t.name like '%power%' group by t.name order by t.name",
            "coalesce(p.upid, h.upid) from slice s left join process_track p on p.id = s.track_id"
            " left join thread_track t on t.id = s.track_id left join thread h using (utid) where category = 'kernel' limit 1")
        assert [value for _, _, value in curves] == [100, 200] and (curves[1][1],) == kernels[0]


def test_without_an_energy_counter_power_is_added_up_and_a_failure_is_a_gap(start):
    job = start(script("marker_app", "sleep:400 say:half read sleep:600"), *OFTEN, *module())
    assert job.line() == "half"
    set_mode("failing")
    job.resume()
    recording = job.finish().whole()
    gpu = recording.report["telemetry"]["gpus"][0]
    spans = {name: field["span_ns"] for name, field in gpu["fields"].items()}
    assert spans["power"] < spans["temperature"] - 4e8 and gpu["energy_joules"] == pytest.approx(100.9 * spans["power"] / 1e9)
    assert (gpu["peak_memory_bytes"], gpu["throttled_ns"]) == (None, None)
    assert recording.report["notices"] == ["telemetry: no power of GPU 0, 1: the module gives status 2"]


@pytest.mark.parametrize("mode", ["hangs", "crashes", "init-crashes"])
def test_a_bad_module_harms_neither_the_job_nor_its_trace(record, mode):
    recording = record(script("marker_app", "marks:5 sleep:200"), *OFTEN, *module(mode)).whole()
    assert recording.counts("marks") == {"mark": 5} and recording.report["telemetry"]["hosts"]
    notice, = recording.report["notices"]
    assert "librdc_module" in notice and recording.report["telemetry"]["energy_joules"] is None


def test_recorders_that_saw_one_gpu_at_once_count_it_once():
    def recorder(pid, host, first, last):
        model = Model()
        for second in range(first, last):
            model.add("telemetry", begin_ns=second * 10**9, end_ns=(second + 1) * 10**9, value=50, gpu=0, recorder=pid,
                      name="energy", unit="joules", host=host, identity=f"GPU-{host}", kind="amount")
        return model.save(f"{host}{pid}")

    traces = recorder(1, "a", 1, 11), recorder(2, "a", 6, 16), recorder(3, "a", 21, 23), recorder(1, "b", 1, 5)
    for summary in (report(*traces), report(export("gputap", "merged.gputap", *traces))):
        assert [(gpu["host"], gpu["energy_joules"]) for gpu in summary["telemetry"]["gpus"]] == [("a", 17 * 50), ("b", 4 * 50)]
    assert report("--from", "1s", "--to", "3s", traces[3])["telemetry"]["energy_joules"] == 100


@pytest.mark.parametrize("flags, message", [
    (["--telemetry-interval", "1s"], "requires --telemetry"), (["--telemetry", "--telemetry-interval", "1ms"], "at least 100"),
    (["--telemetry", "--telemetry-fields", "123"], "no module has a field 123")])
def test_mistakes_are_refused_before_the_command_starts(record, flags, message):
    recording = record(["echo", "ran"], *flags)
    assert (recording.status, recording.stdout) == (2, "") and message in recording.stderr and not recording.path.exists()


def test_a_job_on_a_mig_slice_is_matched_with_its_gpu(record):
    job = record(script("cuda_app_stand_in", "launch:1 sync device:1 launch:3 sync sleep:500"), *OFTEN,
                 env={**env(), "STAND_IN_MIG": 1}).whole()
    sliced, other = job.report["telemetry"]["gpus"]
    assert (sliced["used"], other["used"], len(job.report["devices"])) == (True, False, 2)
    # The memory of two instances, and the monitor's first metric, which reads as 1%.
    assert sliced["peak_memory_bytes"] == 2 << 30 and sliced["fields"]["utilization"]["mean"] == pytest.approx(0.01)
