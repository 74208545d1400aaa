"""`gputap monitor`, on the host, on a stand-in for NVML, and on somebody's module for RDC."""
import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from harness import BUILD, GPUTAP, ROOT, gputap, options_for, wait_until
from watching import module, module_calls, nvml, runners_in, sample, set_mode, without_gpu

pytestmark = without_gpu


def test_the_host_is_watched_with_no_gpu():
    memory = {key: 1024 * int(kib) for key, kib in re.findall(r"(\w+): +(\d+) kB", Path("/proc/meminfo").read_text())}
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            now = sample("-e", "all")
        finally:
            spinner.kill()
    assert (now["gpus"], now["stderr"], now["host"]["host_memory_total"]) == ([], "", memory["MemTotal"])
    assert now["host"]["host_memory_used"] == pytest.approx(memory["MemTotal"] - memory["MemAvailable"],
                                                            abs=0.2 * memory["MemTotal"])
    assert 0 < now["host"]["host_cpu"] <= 1


def test_piped_rows_are_those_of_rdci_dmon():
    done = gputap("monitor", *module(), "-e", "201,300,100", "-i", "1", "-d", "100", "-c", "2")
    assert done.stdout.splitlines() == ["GPU\tGPU_TEMP            POWER_USAGE         GPU_CLOCK           "] + 2 * [
        "1\t46500               100900000           N/A                 "]
    assert "gputap: clock is absent: no module here has it\n" in done.stderr
    timed = gputap("monitor", *module(), "-e", "power", "-t", "-c", "1").stdout.splitlines()
    assert timed[0].split() == ["GPU", "TIMESTAMP", "POWER_USAGE"] and re.match(r"0\t\d{4}-\d\d-\d\dT[\d:.]{12} +1009", timed[1])


@pytest.mark.parametrize("flags", [["-e", "POWER, Temperature"], ["-e", "RDC_FI_POWER_USAGE;gpu_temp,,"], ["-e300", "-e201,300"],
                                   ["-e", "gputap_gpu_power_watts\r\n201"]])
def test_fields_are_named_as_users_type_them(flags):
    gpu = sample(*module(), *flags)["gpus"][0]
    assert list(gpu.items())[3:] == [("power", 100.9), ("temperature", 45.5)]


@pytest.mark.parametrize("flags, message", [
    (["-e", "powr"], 'no field "powr"'), (["-e", "123"], "no module has a field 123"), (["-e", ","], "from 1 to 512"),
    (["-i", "2"], "there is no GPU 2; the modules find 2"), (["-d", "99"], "--delay"), (["-c", "-1"], "--count")])
def test_mistakes_are_refused(flags, message):
    done = gputap("monitor", *module(), *flags)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr


def test_nvmls_values_arrive_in_base_units_and_what_it_lacks_is_absent():
    now = sample("-e", "all", env=nvml())
    first, second = now["gpus"]
    expected = {"name": "NVIDIA stand-in", "power": 100, "utilization": 0.57, "memory_activity": 0.12, "memory_used": 3 << 30,
                "memory_total": 80 << 30, "throttled": 1, "throttled_power": 1, "throttled_thermal": 0, "temperature": None,
                "process_memory": {"1": 1 << 20}, "sm_active": 0.02, "occupancy": 0.03, "tensor_active": 0.05,
                "dram_active": 0.1, "fp64_active": 0.11, "fp32_active": 0.12, "fp16_active": 0.13, "pcie_sent": 20 << 20}
    assert {name: first[name] for name in expected} == expected and now["stderr"] == ""
    assert (second["power"], second["throttled"], second["tensor_active"], second["pcie_received"]) == (200, 0, None, 6144)


def test_the_list_has_every_field_with_its_module_and_the_docs_have_them_all():
    rows = {row[1]: row for row in map(str.split, gputap("monitor", "-l", *module(), env=nvml()).stdout.splitlines()[1:])}
    assert rows["power"][:5] == ["300", "power", "watts", "RDC_FI_POWER_USAGE", "librdc_module,nvidia"]
    assert [rows[name][4] for name in ("host_cpu", "field_7777", "waves")] == ["host", "librdc_module", "-"]
    assert set(rows) - set(re.findall(r"`(\w+)`", (ROOT / "docs/telemetry.md").read_text())) == {"field_7777"}


def test_a_terminal_gets_a_table_with_sparklines_that_fits_it():
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 60, 0, 0))
    done = gputap("monitor", *module(), "-e", "name,power,7777,process_memory", "-d", "100", "-c", "4", stdout=theirs,
                  env={"TERM": "xterm"})
    os.close(theirs)
    frames = os.read(ours, 1 << 16).decode(errors="replace").split("\x1b[H")
    os.close(ours)
    last = re.sub(r"\x1b\[[KJ]", "", frames[-1])
    assert (done.returncode, len(frames)) == (0, 5) and "\x1b" not in last and max(map(len, last.splitlines())) <= 60
    assert re.search(r"101 W +████\r", last) and re.search(r" 4 +[▁-▃][▄▅][▆▇]█\r", last)
    assert re.search(r"\d+  4.00 KiB +gputap-module-r", last)


def test_a_module_is_called_in_rdcs_order_and_ends_with_gputap():
    done = gputap("monitor", *module(), "-e", "power", "-i", "1", "-d", "100", "-c", "2", "--json")
    assert [json.loads(line)["gpus"][0]["power"] for line in done.stdout.splitlines()] == [100.9, 100.9]
    assert module_calls() == ["init 0", "watch 1:300", "get 1:300", "get 1:300", "unwatch 1:300", "destroy"]
    wait_until(lambda: not runners_in("."))


def test_a_module_that_hangs_ends_after_gputap_is_killed():
    with subprocess.Popen([GPUTAP, "monitor", *module("hangs")], **options_for()) as monitor:
        wait_until(lambda: Path("module.log").exists() and module_calls()[-1].startswith("get"))
        assert runners_in(".")
        monitor.kill()
    wait_until(lambda: not runners_in("."))


@pytest.mark.parametrize("mode, why", [("init-fails", "rdc_module_init fails with status 3"), ("init-crashes", "it crashed"),
                                       ("query-overflows", "does not say which fields")])
def test_a_half_initialised_module_is_reported_once_and_the_others_carry_on(mode, why):
    done = gputap("monitor", *module(mode), "--json", "-d", "100", "-c", "3", env=nvml())
    assert [[gpu["power"] for gpu in json.loads(line)["gpus"]] for line in done.stdout.splitlines()] == 3 * [[100, 200]]
    said, = (line for line in done.stderr.splitlines() if line.startswith("gputap"))
    assert "module librdc_module are absent" in said and why in said
    assert not Path("module.log").exists() or module_calls() == ["init 0"] + ["destroy"] * (mode == "query-overflows")


def test_files_that_are_no_modules_are_reported_and_the_others_carry_on():
    Path("text.so").write_text("no library")
    now = sample("--module", "missing.so", "--module", "text.so", "--module", BUILD / "tests/libfaulty_plugin.so")
    missing, text, other = now["stderr"].splitlines()
    assert "No such file" in missing and "text.so: file too short" in text and "it has no rdc_module_init" in other
    assert now["host"]["host_memory_used"] > 0


@pytest.mark.parametrize("mode, why", [("failing", "the module gives status 2"), ("conflict", "a profiler has the hardware"),
                                       ("stale", "the module's value is stale"), ("nan", "the module's value is no number"),
                                       ("silent", "the module gives no value")])
def test_a_failing_field_is_absent_logs_once_hides_no_other_and_comes_back(mode, why):
    with subprocess.Popen([GPUTAP, "monitor", *module(mode), "--json", "-d", "100"], **options_for()) as monitor:
        gpus = (json.loads(line)["gpus"][1] for line in monitor.stdout)
        early = [next(gpus) for _ in range(4)]
        set_mode("")
        late = next(gpu for _, gpu in zip(range(300), gpus) if gpu["power"])
        monitor.terminate()
        said = [line for line in monitor.stderr if line.startswith("gputap")]
    assert {(gpu["power"], gpu["temperature"]) for gpu in early} == {(None, 46.5)} and late["power"] == 100.9
    assert said == [f"gputap: no power of GPU 0, 1: {why}\n"]
