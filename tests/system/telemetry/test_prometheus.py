"""The real Prometheus, on what gputap serves and on the files in deploy/."""
import http.client
import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
from harness import ROOT, TIMEOUT, gputap, run, wait_until
from watching import JOB_METRICS, module, nvml, without_gpu

TOOLS, DEPLOY = ROOT / "build-prometheus/usr/bin", ROOT / "deploy"
pytestmark = [without_gpu, pytest.mark.skipif(not TOOLS.exists(), reason="Prometheus is not here; ./dev prometheus fetches it")]


def promtool(*arguments, **options):
    done = run(TOOLS / "promtool", *arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def dashboard_queries():
    panels = json.loads((DEPLOY / "grafana.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


@pytest.fixture
def prometheus():
    """Starts it with the shipped configuration, on other targets. Gives a function that asks it."""
    started = []

    def start(*servers):
        shutil.copy(DEPLOY / "alerts.yml", ".")
        targets = ", ".join(f'"127.0.0.1:{server.port}"' for server in servers)
        Path("prometheus.yml").write_text(
            (DEPLOY / "prometheus.yml").read_text().replace('"127.0.0.1:9477"', targets).replace("15s", "1s"))
        with open("prometheus.log", "w") as log:
            started.append(subprocess.Popen([TOOLS / "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                                             "--web.listen-address=127.0.0.1:0"], stderr=log))
        wait_until(lambda: "Server is ready" in Path("prometheus.log").read_text())
        port = int(re.search(r'"Listening on".* address=127.0.0.1:(\d+)', Path("prometheus.log").read_text())[1])

        def ask(query):
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT)
            connection.request("GET", "/api/v1/query?" + urlencode({"query": query}))
            answer = json.load(connection.getresponse())
            connection.close()
            assert answer["status"] == "success", answer
            return [(row["metric"], float(row["value"][1])) for row in answer["data"]["result"]]

        return ask

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_prometheus_scrapes_two_servers_and_answers_across_both(serve, prometheus):
    ask = prometheus(serve(env=nvml()), serve(*module()))
    wait_until(lambda: ask("count(count_over_time(gputap_gpus[1m]) > 3)") == [({}, 2)])
    assert ask("sum(gputap_gpu_power_watts)") == [({}, pytest.approx(100 + 200 + 2 * 100.9))]
    assert ask("min(min_over_time(up[1m]))") == [({}, 1)]
    assert {labels["model"] for labels, _ in ask("gputap_gpu_info")} == {"NVIDIA stand-in", 'odd "name" \\ \ufffd\n\x1b[31m'}
    answered = [query for query in dashboard_queries()
                if ask(re.sub(r"\$__\w+", "1m", query).replace("$instance", ".*").replace("$gpu", ".*"))]
    # The two have no clocks, links, ECC or jobs.
    assert [query for query in dashboard_queries() if not re.search("_(clock|link|ecc|job)_", query)] == answered


def test_promtool_accepts_the_metrics(serve):
    Path("xid").touch()
    for flags in (module("repeats"), ()):
        promtool("check", "metrics", input=serve(*flags, env=nvml()).get("/metrics")[1])


def test_promtool_accepts_the_configuration_and_the_alerts_fire():
    promtool("check", "config", DEPLOY / "prometheus.yml")
    promtool("check", "rules", DEPLOY / "alerts.yml")
    gpu = '{gpu="%d",instance="a"}'
    series = {'up{job="gputap"}': "0x70", "gputap_module_up": "0x70", "gputap_gpus": "8x10 7x60"}
    for name, bad, good in [("failing_fields", "3x70", "0x70"), ("ecc_uncorrected_total", "0x60 1x10", "4x70"),
                            ("faults_total", "0x60 1x10", "2x70"), ("throttled_thermal_ratio", "1x70", "0x66 1 0x3"),
                            ("throttled_hardware_ratio", "1x70", "0x70"), ("memory_used_bytes", "50x70", "50x70"),
                            ("memory_total_bytes", "80x70", "80x70"), ("utilization_ratio", "0x70", "0x30 1 0x40")]:
        series.update({f"gputap_gpu_{name}{gpu % 0}": bad, f"gputap_gpu_{name}{gpu % 1}": good})
    series.update({'gputap_job_step_seconds{job_id="slowed",rank="0"}': "1x55 1.5x15",
                   'gputap_job_step_seconds{job_id="steady",rank="0"}': "1x60 9 1x10"})
    alerts = re.findall(r"alert: (\w+)", (DEPLOY / "alerts.yml").read_text())
    checks = [{"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "70m",
               "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts]},
              {"expr": 'ALERTS{gpu="1",alertstate="firing"} or ALERTS{job_id="steady"}', "eval_time": "70m", "exp_samples": []}]
    Path("cases.yml").write_text(json.dumps({"rule_files": [str(DEPLOY / "alerts.yml")], "tests": [{
        "interval": "1m", "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": checks}]}))
    promtool("test", "rules", "cases.yml")


def test_every_metric_that_the_dashboard_and_the_alerts_name_exists():
    names = set(re.findall(r"gputap_\w+", " ".join(dashboard_queries()) + (DEPLOY / "alerts.yml").read_text()))
    assert {name for name in names if "_job_" in name} == JOB_METRICS
    fields = names - {"gputap_gpu_info", "gputap_gpu_failing_fields", "gputap_module_up"} - JOB_METRICS
    done = gputap("monitor", "-c", "1", "-e", ",".join(fields))
    assert done.returncode == 0 and len(fields) > 20, done.stderr
