"""AMD's device state, on a tree laid out as the kernel's documents of amdgpu and hwmon have it."""
import shutil
import struct
from pathlib import Path

import pytest
from harness import wait_until
from watching import sample, without_gpu

pytestmark = without_gpu
SYSFS = {"GPUTAP_SYSFS": "sys"}
MI210 = {
    "vendor": "0x1002", "device": "0x740f", "product_name": "AMD Instinct MI210", "unique_id": "6b5f3c0a1d2e4f70",
    "gpu_busy_percent": 87, "mem_busy_percent": 31, "mem_info_vram_used": 11 << 30, "mem_info_vram_total": 64 << 30,
    "ras/umc_err_count": "ue: 1\nce: 20", "ras/gfx_err_count": "ue: 0\nce: 3", "ras/features": "feature mask: 0x3fff",
    **{f"hwmon/hwmon3/{name}": value for name, value in {
        "name": "amdgpu", "power1_average": 241_000_000, "power1_cap": 300_000_000, "freq1_input": 1_700_000_000,
        "freq2_input": 1_600_000_000, "temp1_label": "edge", "temp1_input": 51_000, "temp2_label": "junction",
        "temp2_input": 66_000, "temp3_label": "mem", "temp3_input": 58_500}.items()}}
MI300 = {"vendor": "0x1002", "device": "0x74a1", "hwmon/hwmon0/power1_input": 612_000_000, "hwmon/hwmon0/temp2_label": "junction",
         "hwmon/hwmon0/temp2_input": 71_000}


def add_card(number, address, files):
    device = Path("sys/devices/pci0000:00", address)
    for name, value in files.items():
        (device / name).parent.mkdir(parents=True, exist_ok=True)
        (device / name).write_bytes(value if isinstance(value, bytes) else f"{value}\n".encode())
    for node in (f"card{number}", f"renderD{128 + number}"):
        Path("sys/class/drm", node).mkdir(parents=True)
        Path("sys/class/drm", node, "device").symlink_to(device.resolve())
    return device


def attribute_list(*attributes):
    """The kernel's gpu_metrics 1.9, from each attribute's id, its type as `struct` spells it, and its values."""
    body = b"".join(struct.pack(f"<Q{len(values)}{kind}", 9 << 24 | "BbHhIiQq".index(kind) << 20 | number << 10 | len(values),
                                *values) for number, kind, *values in attributes)
    return struct.pack("<HBBi", 8 + len(body), 1, 9, len(attributes)) + body


def metrics_table(revision, joules=0, reasons=0, ticks=(0,) * 6, read=(0,) * 8, written=(0,) * 8):
    """The kernel's gpu_metrics_v1_REVISION, by the order and types of its members. All others are filled with ones."""
    if revision == 9:
        return attribute_list((0, "H", 71), (42, "B", *range(7)), (7, "Q", joules << 16), (8, "Q", 5),
                              (9, "Q", ticks[0] + (2**32 if ticks[0] < 2**31 else 0)),
                              *((10 + at, "I", each) for at, each in enumerate(ticks[1:])),
                              (29, "Q", *read), (30, "Q", *written), (700, "h", -3, 4))
    energy, links = ("Q", joules << 16), [("8Q", *read), ("8Q", *written)]
    members = {
        3: ["6H", "4H", energy, "Q", "14H", "I", "4H", "2I", "4H", "Q", "4H", ("Q", reasons)],
        4: ["6H", "4H", energy, "Q", "2I", "4H", "2I", "5Q", *links],
        5: ["6H", "36H", energy, "Q", "2I", "4H", "2I", "5Q", "2I", *links],
        6: ["6H", energy, "Q", ("6I", *ticks), "I", "4H", "2I", "5Q", "2I", *links],
    }.get(revision, ["6H", "Q", energy, "Q", ("6I", *ticks), "I", "4H", "2I", "5Q", "2I", *links])
    layout, values = "HBB", [0, 1, revision]
    for member in members:
        kind, *given = member if isinstance(member, tuple) else (
            member, *[256 ** struct.calcsize(member[-1]) - 1] * int(member[:-1] or 1))
        layout, values = layout + kind, values + given
    return struct.pack(layout, struct.calcsize(layout), *values[1:])


def known(gpu):
    return {name: value for name, value in gpu.items() if value is not None}


def test_cards_come_in_the_order_of_their_addresses_with_what_each_has():
    add_card(0, "0000:05:00.0", {"vendor": "0x1a03"})
    add_card(1, "0000:c1:00.0", MI300)
    add_card(2, "0000:23:00.0", {**MI210, "gpu_metrics": metrics_table(3, joules=5000, reasons=1 << 33)})
    now = sample("-e", "all", env=SYSFS)
    assert list(map(known, now["gpus"])) == [
        {"index": 0, "name": "AMD Instinct MI210", "uuid": "GPU-6b5f3c0a1d2e4f70", "pci_address": "0000:23:00.0", "vendor": "AMD",
         "clock": 1.7e9, "memory_clock": 1.6e9, "temperature": 51, "memory_temperature": 58.5, "power": 241, "power_limit": 300,
         "utilization": 0.87, "memory_activity": 0.31, "memory_used": 11 << 30, "memory_total": 64 << 30, "ecc_corrected": 23,
         "ecc_uncorrected": 1, "energy": 5000, "throttled": 1, "throttled_power": 0, "throttled_thermal": 1,
         "throttled_hardware": 0},
        {"index": 1, "name": "AMD GPU 0x74a1", "pci_address": "0000:c1:00.0", "vendor": "AMD", "temperature": 71, "power": 612}]
    assert now["stderr"] == ""


@pytest.mark.parametrize("revision", [4, 5, 6, 7, 8, 9])
def test_each_layout_of_gpu_metrics_gives_energy_and_traffic(revision):
    add_card(0, "0000:c1:00.0", {**MI300, "gpu_metrics": metrics_table(
        revision, joules=123_456, read=(2**64 - 1, *range(1, 8)), written=(100,) * 8)})
    gpu, = sample("-e", "energy,link_received,link_sent", env=SYSFS)["gpus"]
    assert (gpu["energy"], gpu["link_received"], gpu["link_sent"]) == (123_456, 28 * 1024, 800 * 1024)


@pytest.mark.parametrize("files", [{"gpu_metrics": metrics_table(10, joules=7)},
                                   {"gpu_metrics": metrics_table(9, joules=7)[:-1]},
                                   {"gpu_metrics": attribute_list((7, "I", 2**32 - 1))},
                                   {"gpu_metrics": attribute_list((7, "q", -5))},
                                   {"gpu_metrics": metrics_table(6, joules=7)[:20]},
                                   {"gpu_metrics": b""}, {"gpu_metrics": metrics_table(3, joules=7), "device": "0x73bf"}])
def test_energy_is_absent_where_the_layout_or_the_unit_is_not_known(files):
    add_card(0, "0000:c1:00.0", {**MI300, **files})
    now = sample("-e", "energy,power", env=SYSFS)
    assert (now["gpus"][0]["energy"], now["gpus"][0]["power"]) == (None, 612) and "no energy of GPU 0" in now["stderr"]


@pytest.mark.parametrize("revision", [7, 9])
def test_throttling_is_the_share_of_the_firmwares_ticks_even_when_they_wrap(serve, revision):
    start = 2**32 - 300
    device = add_card(0, "0000:c1:00.0", {**MI300, "gpu_metrics": metrics_table(revision, ticks=(start, 5, start, 0, 0, 0))})
    server = serve("--interval", "100ms", env=SYSFS)
    assert not any("throttled" in series for series in server.scrape())
    (device / "gpu_metrics").write_bytes(metrics_table(revision, ticks=(700, 5, 100, 10, 0, 250)))
    values = server.scrape("?fields=throttled,throttled_power,throttled_thermal,throttled_hardware")
    assert [values[f'gputap_gpu_throttled{cause}_ratio{{gpu="0"}}'] for cause in ("", "_power", "_thermal", "_hardware")] == [
        0.4, 0.4, 0.25, 0]


def test_an_attribute_is_read_in_any_type_and_order():
    table = attribute_list((30, "H", 1, 0xffff, 2), (7, "i", 9 << 16), (29, "b", 5))
    add_card(0, "0000:c1:00.0", {**MI300, "gpu_metrics": table})
    gpu, = sample("-e", "energy,link_received,link_sent", env=SYSFS)["gpus"]
    assert (gpu["energy"], gpu["link_received"], gpu["link_sent"]) == (9, 5 * 1024, 3 * 1024)


def test_an_unreadable_file_hides_nothing_else_and_sensors_are_found_again(serve):
    device = add_card(0, "0000:23:00.0", {**MI210, "gpu_busy_percent": "busy"})
    server, power = serve("--interval", "100ms", env=SYSFS), 'gputap_gpu_power_watts{gpu="0"}'
    values = server.scrape()
    assert values[power] == 241 and 'gputap_gpu_utilization_ratio{gpu="0"}' not in values
    shutil.move(device / "hwmon/hwmon3", "aside")
    wait_until(lambda: power not in server.scrape())
    shutil.move("aside", device / "hwmon/hwmon7")
    wait_until(lambda: power in server.scrape())
    said, = server.stop()
    assert said.startswith("gputap: no utilization of GPU 0: ") and said.endswith("gpu_busy_percent holds no number")
