"""`gputap counters`, and the files that define metrics."""
import glob
import re
from pathlib import Path

import pytest
from counting import FIXTURES, listed
from harness import IS_SANITIZED, ROOT, gputap
from traces import SAMPLES

METRICS = SAMPLES / "rocprof/metrics"
needs_samples = pytest.mark.skipif(not METRICS.exists(), reason="AMD's files are not in ../shared/samples")
CUPTI = glob.glob("/usr/local/cuda/lib64/libcupti.so.13") + glob.glob(f"{ROOT}/build-cuda-headers/lib/libcupti.so.1[23]")


def problems(counters):
    return {name: counter["problem"] for name, counter in counters.items() if counter["problem"]}


@pytest.mark.parametrize("architecture", ["gfx90a", "gfx942", "sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120"])
def test_every_built_in_metric_resolves_and_has_one_unit_everywhere(architecture):
    if architecture.startswith("sm_") and not CUPTI:
        pytest.skip("there is no libcupti")
    if architecture.startswith("sm_") and IS_SANITIZED:
        pytest.skip("libcupti uses RTLD_DEEPBIND, which sanitizers refuse")
    here = listed(architecture, GPUTAP_CUPTI="".join(CUPTI[:1]))
    neutral = {name: counter["unit"] for name, counter in listed("gfx90a").items() if counter["formula"]}
    assert len(neutral) > 15 and {name: here[name]["unit"] for name in neutral} == neutral
    # Turing does not count its tensor cores' operations.
    assert list(problems(here)) == ["matrix_flops"] * (architecture == "sm_75")


def test_a_search_shows_descriptions_units_and_formulas():
    page = gputap("counters", "--arch", "GFX942", "l2").stdout
    assert "l2_hit_percent (%)" in page and "= 100 * first_known(TCC_HIT" in page and "block TCC, event 17" in page
    assert "SQ_WAVES" not in page and set(listed("gfx942", "tcc_*_64b")) == {"TCC_EA0_WRREQ_64B"}


def test_a_broken_metric_is_flagged_alone():
    """Fault: one broken metric aborted the listing."""
    assert problems(listed("gfx90a", "-m", FIXTURES / "metrics.xml")).keys() == {"Broken", "Circle", "Round"}


def test_the_installed_definitions_are_found_in_the_older_yaml_layout_too():
    Path("share/rocprofiler-sdk").mkdir(parents=True)
    Path("share/rocprofiler-sdk/counter_defs.yaml").write_text(
        "SQ_WAVES:\n  architectures:\n    gfx11/gfx950:\n      block: SQ\n      event: 44\n"
        "    gfx9:\n      block: SQ\n      event: 4\n")
    events = {chip: listed(chip, ROCM_PATH=".").get("SQ_WAVES", {}).get("event") for chip in ("gfx950", "gfx1103", "gfx906",
                                                                                              "gfx941")}
    assert events == {"gfx950": 44, "gfx1103": 44, "gfx906": 4, "gfx941": None}


@pytest.mark.parametrize("env", [{"ROCM_PATH": "."}, {"ROCPROFILER_METRICS_PATH": "share/rocprofiler-sdk"}])
def test_the_installed_definitions_are_found_under_either_name_and_the_newer_comes_first(env):
    folder = Path("share/rocprofiler-sdk")
    folder.mkdir(parents=True)
    for name, event in (("counter_defs.yaml", 1), ("config.yaml", 2)):
        (folder / name).write_text(f"""rocprofiler-sdk:
  counters-schema-version: 1
  counters:
    - name: MemUnitStalled
      properties: []
      definitions:
        - {{architectures: [gfx90a], block: TCP, event: {event}}}
  firmware_restrictions:
    - {{firmware_type: CP, min_version: 150}}
""")
        for place in (env, {"ROCPROFILER_METRICS_PATH": folder / name}):
            assert listed("gfx90a", **place)["MemUnitStalled"]["event"] == event


@pytest.mark.parametrize("name", ["metrics.xml", "metrics.yaml"])
@pytest.mark.parametrize("resave", [lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace("\n", "\r")])
def test_line_ends_and_a_byte_order_mark_change_nothing(name, resave):
    Path(name).write_text((FIXTURES / name).read_text())
    clean = listed("gfx90a", "-m", name)
    Path(name).write_bytes(resave((FIXTURES / name).read_text()).encode())
    assert listed("gfx90a", "-m", name) == clean


@pytest.mark.parametrize("text, message", [
    ('\n<metric name="A" expr=1 + 2></metric>', 'own, line 2: expected "=" after +'),
    ('#include "none.xml"', "own, line 1: there is no file none.xml"),
    ('<gfx90a base="gfx9"></gfx90a>', "own, line 1: there is no section gfx9"),
    ("counters:\n - name: [", "own, line 3: did not find expected node content"),
    ("[" * 100000, "nested more than 64 deep"),
    ("a: &a [" + "x," * 2000 + "]\nb: &b [" + "{architectures: *a}," * 2000
     + "]\ncounters: [" + "{definitions: *b}," * 2000 + "]",
     "too large once its aliases are followed"),
    ("pmc: SQ_WAVES", "defines no metric")], ids=range(7))
def test_a_file_that_cannot_be_read_gets_a_message(text, message):
    Path("own").write_text(text)
    done = gputap("counters", "--arch", "gfx90a", "-m", "own")
    assert done.returncode == 1 and message in done.stderr


@needs_samples
def test_amds_xml_loads_for_every_architecture_that_it_defines():
    text = (METRICS / "gfx_metrics.xml").read_text() + (METRICS / "metrics.xml").read_text()
    architectures = set(re.findall(r"^<(gfx[0-9a-f]+)[ >]", text, re.M))
    assert len(architectures) == 21
    for architecture in architectures:
        counters = listed(architecture, "-m", METRICS / "metrics.xml")
        derived = re.findall(rf'^<{architecture} base="(\w+_expr)"', text, re.M)
        for section in re.findall(rf"^<(?:{'|'.join([architecture, *derived])})[ >](.*?)</gfx", text, re.M | re.S):
            for name, event in re.findall(r'^ *<metric name="(\w+)" +(?:block=\S+ +event=(\d+))?', section, re.M):
                assert not event or counters[name]["event"] == int(event)
                assert name in counters
        # <global> has formulas for every chip, and each lacks some of their counters.
        for problem in problems(counters).values():
            missing = re.search(rf"{architecture} has no (\w+)$", problem)
            assert missing and missing[1] not in counters, problem
        assert not counters["Wavefronts"]["problem"]


@needs_samples
@pytest.mark.parametrize("architecture", ["gfx90a", "gfx942"])
def test_the_built_in_event_ids_are_amds(architecture):
    amds = listed(architecture, "-m", METRICS / "gfx_metrics.xml")
    for name, ours in listed(architecture).items():
        if ours["block"]:
            assert amds[name]["origin"] and (amds[name]["block"], amds[name]["event"]) == (ours["block"], ours["event"])


@needs_samples
def test_rocprof_computes_yaml_loads():
    counters = listed("gfx942", "-m", METRICS / "metrics.xml", "-m", METRICS / "extra_counters.yaml", "TCC_REQ[")
    assert len(counters) == 128 and not problems(counters)
