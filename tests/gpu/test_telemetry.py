"""Telemetry beside nvidia-smi and NVML's own counter, while PyTorch multiplies matrices."""
import ctypes
import importlib.util
import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean

import pytest
from harness import gputap, needs_gpu, options_for
from watching import sample

pytestmark = [needs_gpu, pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")]
PRODUCTS = [sys.executable, Path(__file__).with_name("workloads.py"), "products"]
# Each with nvidia-smi's name, its unit, and how far two readings may be apart.
COMPARED = {"memory_used": ("memory.used", 2**20, 0.001), "memory_total": ("memory.total", 2**20, 0.001),
            "power": ("power.draw.instant", 1, 0.05), "power_limit": ("enforced.power.limit", 1, 0.001),
            "clock": ("clocks.sm", 1e6, 0.05), "memory_clock": ("clocks.mem", 1e6, 0.001),
            "temperature": ("temperature.gpu", 1, 0.1)}


def nvmls_joules():
    nvml, device, millijoules = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p(), ctypes.c_ulonglong()
    assert nvml.nvmlInit_v2() == nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(device)) == 0
    assert nvml.nvmlDeviceGetTotalEnergyConsumption(device, ctypes.byref(millijoules)) == 0
    return millijoules.value / 1000


def agreed_state():
    """At its limit a card's power and clock swing within a second, so both watch the same two seconds."""
    with subprocess.Popen(["nvidia-smi", "-i", "0", "-lms", "100", "--format=csv,noheader,nounits",
                           "--query-gpu=" + ",".join(name for name, _, _ in COMPARED.values())], **options_for()) as peer:
        lines = gputap("monitor", "--json", "-d", "100", "-c", "20", "-e", ",".join(COMPARED)).stdout.splitlines()
        peer.send_signal(signal.SIGINT)
        theirs = [line.split(",") for line in peer.stdout if line.count(",") == len(COMPARED) - 1]
    ours = [json.loads(line)["gpus"][0] for line in lines]
    print([round(row["power"]) for row in ours], [row[2] for row in theirs])
    for column, (field, (_, unit, tolerance)) in enumerate(COMPARED.items()):
        own, other = mean(row[field] for row in ours), unit * mean(float(row[column]) for row in theirs)
        print(field, own, other)
        assert own == pytest.approx(other, rel=tolerance), field
    now = sample("-e", "all")
    print(now)
    return now["gpus"][0]


def test_state_agrees_with_nvidia_smi_tensor_activity_follows_the_work_and_energy_is_nvmls(start):
    joules = nvmls_joules()
    job = start(PRODUCTS, "--telemetry")
    assert job.line() == "ready True"
    time.sleep(1)
    before = agreed_state()
    job.resume()
    time.sleep(2)
    during = agreed_state()
    job.resume()
    assert job.line() == "done 1.0"
    # The driver's counters lag behind the work.
    time.sleep(1)
    after = sample("-e", "tensor_active")["gpus"][0]
    job.resume()
    recording = job.finish().whole()
    joules = nvmls_joules() - joules
    print(gputap("report", "--top", "3", recording.path).stdout, "NVML:", joules)
    gpu, = (each for each in recording.report["telemetry"]["gpus"] if each["used"])
    assert recording.report["telemetry"]["energy_joules"] == pytest.approx(joules, rel=0.05)
    assert gpu["peak_memory_bytes"] > 4 << 30 and gpu["peak_power_watts"] > 0.9 * during["power"] > 1.5 * before["power"]
    if during["tensor_active"] is None:
        pytest.skip("this GPU or driver gives no GPM metrics")
    assert max(before["tensor_active"], after["tensor_active"]) < 0.05 < 0.5 < during["tensor_active"]
    assert gpu["fields"]["tensor_active"]["max"] > 0.5
