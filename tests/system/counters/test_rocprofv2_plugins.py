"""Plugins built for rocprofv2, under `gputap rocprofv2 --plugin`. Theirs is programs/rocprofiler_v2_client.cpp."""
import os
from pathlib import Path

import pytest
from counting import FIXTURES
from harness import BUILD, GPUTAP, program, run, unsanitized
from rocprofiler_v2 import HIP_API, HIP_OPS, HSA_API, HSA_OPS, ROCTX, assert_kernels_match, assert_tokens_match, client, rows


def rocprofv2(rocm, flags, text, status=0, **env):
    done = run(GPUTAP, "rocprofv2", *flags.split(), *rocm.command("hip_app", text), env=rocm.env(**env))
    assert done.returncode == status, done.stderr
    return done


def test_a_plugin_gets_every_record_between_its_initialize_and_finalize(rocm):
    output = rocprofv2(rocm, f"--plugin {client()} --sys-trace --kernel-trace --basenames -d out/%q{{JOB}} -o run",
                       "push:main threads:8{ launch:3 sync } transfer shaped pop exit:3", status=3, JOB="seven").stdout
    assert rows(output, "initialize") == [dict(major=9, minor=0, OUTPUT_PATH=str(Path("out/seven").resolve()),
                                               OUT_FILE_NAME="run", ROCPROFILER_TRUNCATE_KERNEL_PATH=1)]
    assert output.startswith("initialize") and output.endswith("finalize\n") and not list(Path("out/seven").iterdir())
    assert len(rows(output, "kernel")) == len(rows(output, "trace", operation="hipLaunchKernel")) == 25
    # Records of different threads come in any order.
    assert_kernels_match([max(rows(output, "kernel"), key=lambda row: row["begin"])], rocm.dispatches()[-1:])
    assert {row["domain"] for row in rows(output, "trace")} == {HIP_API, HIP_OPS, HSA_API, HSA_OPS, ROCTX}
    assert [row["name"] for row in rows(output, "trace", domain=ROCTX)] == ["main", "-"]


def test_a_plugin_gets_each_pass_of_the_chosen_kernels(rocm):
    Path("input.txt").write_text("pmc: SQ_WAVES SQ_INSTS_VALU\npmc: SQ_INSTS\nkernel: shaped\n")
    output = rocprofv2(rocm, f"--plugin {client()} -i input.txt -d out", "launch:2 shaped launch:1 sync").stdout
    assert [(Path(row["OUTPUT_PATH"]).name, list(row)[3:]) for row in rows(output, "initialize")] == [
        ("pmc_1", ["SQ_WAVES", "SQ_INSTS_VALU"]), ("pmc_2", ["SQ_INSTS"])]
    first, second = rows(output, "kernel", id=3)
    assert (first["SQ_WAVES"], first["SQ_INSTS_VALU"], second["SQ_INSTS"], len(rows(output, "kernel"))) == (30, 780, 750, 2)


def test_a_plugin_gets_a_thread_trace(one_rocm):
    output = rocprofv2(one_rocm, f"--plugin {client()} -i {FIXTURES}/att.txt", "launch:1 shaped shaped sync").stdout
    assert rows(output, "att") == [dict(name="_Z6shapedPi", writer=1, engines=3)]
    assert rows(output, "initialize")[0]["header"] >> 15 == 1 | 0x3 << 1 | 2 << 5
    assert_tokens_match(one_rocm)


@pytest.mark.parametrize("flags, env", [("--plugin json", {}), ("", {"ROCPROFILER_PLUGIN_LIB": "libjson_plugin.so"})])
def test_a_name_is_found_in_rocm_and_amds_json_plugin_gets_calls_one_by_one(one_rocm, flags, env):
    os.makedirs("rocm/lib/rocprofiler")
    os.symlink(client(), "rocm/lib/rocprofiler/libjson_plugin.so")
    output = rocprofv2(one_rocm, flags + " --hip-trace --roctx-trace", "launch:2 mark:here sync", ROCM_PATH="rocm", **env).stdout
    launches = rows(output, "sync", operation="hipLaunchKernel")
    assert len(launches) == 2 and all(0 < row["begin"] < row["end"] for row in launches) and rows(output, "sync", name="here")
    assert {row["domain"] for row in rows(output, "trace")} == {HIP_OPS}


@unsanitized
def test_a_child_with_a_cleared_environment_keeps_the_plugin_and_its_folder(one_rocm):
    child = f"env -i LD_PRELOAD={program('libamdsim.so')}"
    output = rocprofv2(one_rocm, f"--plugin {client()} --kernel-trace -d out {child}", "launch:2 sync").stdout
    assert rows(output, "initialize", OUTPUT_PATH=str(Path("out").resolve())) and len(rows(output, "kernel")) == 2


def test_a_plugin_gets_only_what_is_in_a_window(one_rocm):
    for period, count in ("0:1000000", 1), ("1000000:100", 0):
        output = rocprofv2(one_rocm, f"--plugin {client()} --kernel-trace --trace-period {period}", "launch:1 sync").stdout
        assert len(rows(output, "kernel")) == count


def test_a_plugin_that_cannot_work_fails_the_command(one_rocm):
    for plugin, message, status in [("nothing", "there is no libnothing_plugin.so", 2), ("./none.so", "none.so", 2),
                                    (BUILD / "lib/libgputap.so.1", "does not define rocprofiler_plugin_initialize", 125),
                                    (client(), "rocprofiler_plugin_initialize failed", 125)]:
        done = rocprofv2(one_rocm, f"--plugin {plugin} --kernel-trace", "launch:1 sync say:ran", status=status, PLUGIN_FAILS=1)
        assert message in done.stderr and ("ran" in done.stdout) == (status == 125) and "finalize" not in done.stdout
