"""Warps and PC samples on the stand-ins. gpu/test_warps.py has the real thing."""
import re
import shutil
from pathlib import Path

import pytest
from counting import CUDA_STAND_IN
from harness import BUILD, ROOT, gputap, program, run, script
from perfetto import perfetto
from traces import export, query, read_csv


@pytest.fixture
def cuda(record):
    sanitizer = {"GPUTAP_SANITIZER": program("libstand_in_sanitizer.so")}
    return lambda text, *flags, **env: record(script("cuda_app_stand_in", text), *flags,
                                              env={**CUDA_STAND_IN, **sanitizer, **env})


def test_only_the_chosen_launches_of_several_threads_are_patched_in_a_second_run(cuda):
    recording = cuda("say:run threads:3{ launch:20 shaped launch:20 shaped } fail sync", "--thread-trace", "--kernel", "shaped",
                     "--launch", "2-5").whole()
    assert recording.lines == ["run", "run", *["patched _Z6shapedPf"] * 4] and "the command runs 2 times" in recording.stderr
    assert recording.counts() == {"tick()": 120, "shaped(float*)": 6} and recording.report["notices"] == []
    kernels = {row["id"]: row for row in recording.tables["dispatch"]}
    assert len({each["dispatch"] for each in recording.report["inspections"]}) == 4
    for each in recording.report["inspections"]:
        kernel = kernels[each["dispatch"]]
        assert (each["method"], each["launched_waves"], each["patched_ns"]) == ("instrumented", 48, 5700)
        assert each["unpatched_ns"] == kernel["end"] - kernel["begin"] and each["distorted"]
        assert [(row["begin"] - kernel["begin"], row["workgroup"], row["compute_unit"], row["slot"])
                for row in recording.tables["wave"] if row["dispatch"] == kernel["id"]] == [
            (100 * warp, warp // 2, warp // 2, warp % 2) for warp in range(48)]
    page = gputap("report", recording.path).stdout
    assert re.search(r"5\.70 us patched, .* unpatched", page) and "the picture is distorted" in page


def test_dispatch_numbers_are_those_of_the_first_run_and_graphs_are_left_alone(cuda):
    recording = cuda("launch:2 capture shaped instantiate replay:2 collective shaped launch:1 sync", "--thread-trace",
                     "--dispatch", "3-4").whole()
    assert recording.lines == ["patched _Z6shapedPf"]
    assert [(each["dispatch"], each["kernel"]) for each in recording.report["inspections"]] == [(4, "shaped(float*)")]
    assert "kernels in CUDA graphs" in recording.stderr and "collectives are traced and not inspected" in recording.stderr


def test_barriers_reach_the_totals_and_lie_inside_their_warps_in_perfetto(cuda):
    recording = cuda("shaped sync", "--thread-trace=Barriers", "--thread-trace-buffer", "1MiB").whole()
    line, = recording.report["inspections"][0]["lines"]
    assert (line["address"], line["hits"], line["weight"], line["stalls"]) == (0x40, 48, 48 * 300, {"barrier": 48 * 300})
    header, row = read_csv(export("csv", "tables", recording.path) / "instructions.csv")
    assert [row[header.index(column)] for column in ("function", "hits", "wait_ns", "method")] == [
        "shaped(float*)", "48", "14400", "instrumented"]
    assert gputap("report", "--json", "tables").stdout.count('"barrier": 14400') == 1
    waves, events = perfetto(export("perfetto", "out", recording.path),
                             "t.name, s.name, dur from slice s join track t on t.id = track_id where category = 'wave'",
                             "s.name, s.ts - p.ts, s.dur from slice s join slice p on p.id = s.parent_id "
                             "where p.category = 'wave'")
    assert sorted(waves) == sorted((f"GPU 0 SM {unit}{lane}", "shaped(float*)", 1000) for unit in range(24)
                                   for lane in ("", ", lane 2"))
    assert events == [("barrier", 100, 300)] * 48


def test_a_second_run_that_differs_or_cannot_be_had_is_named(cuda, record):
    app = " ".join(map(str, script("cuda_app_stand_in", "")))
    env = {**CUDA_STAND_IN, "GPUTAP_SANITIZER": program("libstand_in_sanitizer.so")}
    differs = record(["sh", "-c", f"if mkdir once; then {app} shaped sync; else {app} launch:1 sync; fi"], "--thread-trace",
                     env=env)
    assert "1 of the chosen kernels have no warps, such as _Z6shapedPf" in differs.stderr and differs.report["inspections"] == []
    failed = cuda("shaped sync exit:3", "--thread-trace")
    assert failed.status == 3 and "so the warps are missing" in failed.stderr and failed.counts() == {"shaped(float*)": 1}
    refused = cuda("say:started", "--thread-trace", GPUTAP_SANITIZER="/none")
    assert (refused.status, refused.stdout) == (2, "") and "found no libsanitizer-public.so" in refused.stderr


def test_amds_settings_are_refused_and_doctor_says_what_is_missing(cuda):
    refused = cuda("say:started", "--thread-trace", "--att-target-cu", "2")
    assert (refused.status, refused.stdout) == (2, "") and "need an AMD GPU" in refused.stderr
    assert "need an AMD GPU" in gputap("rocprofv3", "--att", "--", "true", env=CUDA_STAND_IN).stderr
    assert "--att-gpu-index needs --att" in gputap("rocprofv3", "--att-gpu-index", "0", "--", "true").stderr
    for sanitizer, answer in (program("libstand_in_sanitizer.so"), "yes"), ("/none", "no   found no libsanitizer"):
        assert "Waves     " + answer in gputap("doctor", env={**CUDA_STAND_IN, "GPUTAP_SANITIZER": sanitizer}).stdout


def test_pc_samples_get_the_lines_and_assembly_that_nvdisasm_lists(cuda):
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)) if (
        BUILD / "CMakeCache.txt").exists() else {}
    nvdisasm = shutil.which("nvdisasm") or shutil.which("nvdisasm", path=ROOT / "build-cuda-tools/bin")
    cupti = next(Path(cache.get("GPUTAP_CUPTI_INCLUDE", "/none/include")).parent.glob("lib*/libcupti.so.1?"), None)
    if not nvdisasm or not cupti:
        pytest.skip("it needs the real nvdisasm and libcupti; ./dev cuda-tools fetches the first")
    source = ROOT / "tests/programs/planted_kernels.cu"
    assert run(cache["GPUTAP_NVCC"], "-cubin", "-lineinfo", "-arch=sm_90", source, "-o", "k.cubin").returncode == 0
    # The real libcupti keeps what it has read of a cubin.
    Path("leaks").write_text("leak:libcupti.so\n")
    recording = cuda("launch:2 sync", "--pc-sampling", "--thread-trace", STAND_IN_CUBIN="k.cubin", STAND_IN_REAL_CUPTI=cupti,
                     CUDA_HOME=Path(nvdisasm).parent.parent, LSAN_OPTIONS="suppressions=leaks").whole()
    expected, place = [], None
    for line in run(nvdisasm, "-g", "-c", "k.cubin").stdout.split(".text.plain:")[1].splitlines():
        if found := re.search(r'File "(.*)", line (\d+)', line):
            place = found[1], int(found[2])
        elif (found := re.search(r"/\*(\w+)\*/(.*);", line)) and len(expected) < 300:
            expected.append((int(found[1], 16), " ".join(found[2].split()), *place, len(expected) + 2))
    assert query("select address, assembly, file, line, samples from instructions order by 1", recording.path) == expected
    assert query("select reason, sum(amount) from stalls group by 1", recording.path) == [
        ("long_scoreboard", 300 * 301 // 2), ("selected", 300)]
    assert {each["method"]: each["incomplete"] for each in recording.report["inspections"]} == {"sampled": 7, "instrumented": 0}


def test_pc_sampling_of_threads_takes_one_run_and_survives_a_refusal(cuda):
    text = "say:run threads:3{ launch:5 shaped } reset shaped sync"
    recording = cuda(text, "--pc-sampling", "--kernel", "shaped", "--launch", "1-").whole()
    assert recording.lines == ["run"] and [len(each["lines"]) for each in recording.report["inspections"]] == [300] * 4
    denied = cuda(text, "--pc-sampling", STAND_IN_FAULT="denied").whole()
    assert denied.stderr.count("NVreg_RestrictProfilingToAdminUsers") == 1 and denied.counts() == recording.counts()
