"""`gputap serve`: its routes, its watches, and what it does when a module misbehaves."""
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import gputap, unsanitized, wait_until
from watching import module, module_calls, nvml, runners_in, set_mode, without_gpu

pytestmark = without_gpu
POWER, ROUNDS = 'gputap_gpu_power_watts{gpu="0"}', 'gputap_gpu_field_7777{gpu="0"}'
OFTEN = ("--interval", "100ms")


def own_lines(server):
    return [line for line in server.stop() if line.startswith("gputap")]


def test_metrics_have_base_units_and_labels_and_sigterm_ends_everything(serve):
    server = serve(env=nvml())
    values, (_, page) = server.scrape(), server.get("/metrics")
    assert (values[POWER], values['gputap_gpu_utilization_ratio{gpu="1"}'], values["gputap_gpus"]) == (100, 0.57, 2)
    assert 'gputap_gpu_memory_used_bytes{gpu="1",uuid="GPU-02000000-0000-0000-0000-000000000000"} 3221225472\n' in page
    assert "# TYPE gputap_gpu_energy_joules_total counter\n" in page and "temperature" not in page
    assert values['gputap_gpu_info{gpu="0",model="NVIDIA stand-in",vendor="NVIDIA"}'] == 1
    assert server.get("/health") == (200, "ok\n") and runners_in(".")
    assert server.stop() == []
    wait_until(lambda: not runners_in("."))


def test_it_listens_on_the_loopback_address_alone(serve):
    port = serve().port
    listening = [line.split()[1] for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()
                 if line.split()[3] == "0A"]
    assert [address for address in listening if address.endswith(f":{port:04X}")] == [f"0100007F:{port:04X}"]
    taken = gputap("serve", "--listen", f"127.0.0.1:{port}")
    assert taken.returncode == 1 and "Address already in use" in taken.stderr


def test_rdcs_names_come_with_its_units(serve):
    values = serve(*module(), "--rdc-names").scrape()
    assert (values['power_usage{gpu_index="0"}'], values['gpu_temp{gpu_index="1"}'], values["gpu_count"]) == (100, 46, 2)


def test_hardware_is_read_only_while_someone_asks_and_one_round_serves_all(serve):
    server = serve(*module(), "--interval", "1h", "--idle", "2s", "-i", "0")
    assert server.get("/health")[0] == 200 and module_calls() == ["init 0"]
    with ThreadPoolExecutor(20) as clients:
        pages = list(clients.map(lambda _: server.scrape("?fields=power&fields=7777"), range(100)))
    assert {page[ROUNDS] for page in pages} == {1} and not any("temperature" in series for series in pages[0])
    assert module_calls()[1:] == ["watch 0:300 0:7777", "get 0:300 0:7777"]
    # Power has two watchers for a time, and stays watched until the second has gone too.
    wait_until(lambda: server.scrape("?fields=power,temperature") and "unwatch 0:7777" in module_calls())
    wait_until(lambda: module_calls()[-1] == "unwatch 0:201 0:300")
    assert [call for call in module_calls() if "watch" in call] == [
        "watch 0:300 0:7777", "watch 0:201", "unwatch 0:7777", "unwatch 0:201 0:300"]
    server.stop()
    assert module_calls()[-1] == "destroy"


def test_a_module_that_hangs_stalls_no_scrape_and_comes_back(serve):
    server = serve(*module(), *OFTEN)
    assert POWER in server.scrape()
    set_mode("hangs")
    wait_until(lambda: POWER not in server.scrape())
    for _ in range(3):
        time.sleep(0.1)
        values = server.scrape()
        assert values['gputap_module_up{module="librdc_module"}'] == 0 and "gputap_host_memory_used_bytes" in values
        assert POWER not in values
    assert server.get("/health") == (503, "failing\nlibrdc_module: it does not answer\n")
    set_mode("")
    wait_until(lambda: POWER in server.scrape())
    assert server.get("/health") == (200, "ok\n") and len(own_lines(server)) == 1


def test_sigterm_does_not_wait_for_a_module_that_hangs(serve):
    server = serve(*module("hangs"))
    assert POWER not in server.scrape()
    server.stop()
    wait_until(lambda: not runners_in("."))


def test_a_module_that_crashes_is_started_again(serve):
    server = serve(*module("crashes"), *OFTEN)
    assert POWER not in server.scrape() and server.get("/health")[0] == 503
    set_mode("")
    wait_until(lambda: POWER in server.scrape())
    assert server.scrape()["gputap_gpus"] == 2 and server.get("/health")[0] == 200 and len(own_lines(server)) == 1


def test_a_module_that_never_loaded_is_named_and_leaves_the_server_healthy(serve):
    server = serve("--module", "missing.so")
    status, text = server.get("/health")
    assert status == 200 and text.startswith("ok\nmissing: ") and server.scrape()['gputap_module_up{module="missing"}'] == 0


def test_a_lost_gpu_has_no_values_and_faults_are_counted(serve):
    """Fault: a fault gauge stayed set."""
    server = serve(*OFTEN, env=nvml())
    assert server.scrape()['gputap_gpu_faults_total{gpu="0"}'] == 0
    Path("lost").touch()
    Path("xid").touch()
    wait_until(lambda: server.scrape()['gputap_gpu_faults_total{gpu="0"}'] == 1)
    values = server.scrape()
    assert values['gputap_gpu_xid_faults_total{gpu="0",xid="79"}'] == 1 and values[POWER] == 100
    assert 'gputap_gpu_power_watts{gpu="1"}' not in values and values['gputap_gpu_failing_fields{gpu="1"}'] > 0
    Path("lost").unlink()
    wait_until(lambda: server.scrape()['gputap_gpu_failing_fields{gpu="1"}'] == 0)
    assert all("of GPU 1: NVML says: GPU is lost" in line for line in server.stop())


def test_bad_requests_are_refused_and_harm_nobody(serve):
    server = serve(*module(), "-e", "power")
    assert [server.get(path)[0] for path in ("/", "/other", "/metrics?fields=", "/metrics?fields=201", "/metrics?%")] == [
        200, 404, 400, 400, 400]
    assert server.get("/metrics?fields=%3Cb%3E") == (400, 'there is no field "<b>"; `gputap monitor -l` lists them\n')
    assert server.get("/metrics", "HEAD") == (200, "") and server.get("/metrics", "DELETE")[0] == 501
    for request in (b"\0\xff\r\n\r\n", b"GET /metrics HTTP/1.1\r\nX: " + b"y" * 20_000, b"GET /metrics HTTP/1.1\r\n\r\n", b"GET"):
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.sendall(request)
    with socket.create_connection(("127.0.0.1", server.port)):
        assert server.scrape()[POWER] == 100.9
    assert own_lines(server) == []


@unsanitized
def test_it_recovers_after_more_connections_than_it_has_descriptors(serve):
    server = serve(*module())
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (32, 32))
    clients = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(60)]
    wait_until(lambda: len(list(Path(f"/proc/{server.process.pid}/fd").iterdir())) == 32)
    for client in clients:
        client.close()
    assert server.scrape()[POWER] == 100.9 and own_lines(server) == []


@pytest.mark.parametrize("flags, message", [
    (["--listen", "localhost"], "is not HOST:PORT"), (["--listen", "127.0.0.1:70000"], "is not HOST:PORT"),
    (["--listen", "::1:9477"], "is not HOST:PORT"), (["--interval", "5ms"], "at least 100"), (["-i", "0"], "no GPU 0")])
def test_mistakes_are_refused(flags, message):
    done = gputap("serve", *flags)
    assert done.returncode == 2 and message in done.stderr
