"""A child is recorded whatever environment it gets, or else it is named."""
import os
import shutil
import sys
from pathlib import Path

import pytest
from counting import CUDA_STAND_IN, by_dispatch
from harness import (GPUTAP, STAND_IN, counts, folder_of_layered_loader, program, report, run, script, ticks, unsanitized,
                     wait_until)

PRELUDE = """import ctypes, os, platform, subprocess, sys
libc, words = ctypes.CDLL(None), sys.argv[1:]
path, line = os.fsencode(words[0]), os.fsencode(" ".join(words))
def array(items): return (ctypes.c_char_p * (len(items) + 1))(*map(os.fsencode, items))
def exec_unseen(env): libc.syscall({"x86_64": 59, "aarch64": 221}[platform.machine()], path, array(words), array(env))
"""
WAYS = {
    "vfork": "subprocess.run(words, env={'PATH': '/bin'})",
    "fork": "subprocess.run(words, env={}, preexec_fn=os.getpid)",
    "execve": "os.execve(path, words, {})",
    "null": "libc.execve(path, array(words), None)",
    "execv": "os.environ.clear(); os.execv(path, words)",
    "execvp": "libc.clearenv(); libc.execvp(path, array(words))",
    "execvpe": "libc.execvpe(path, array(words), array([]))",
    "execl": "libc.clearenv(); libc.execl(path, *array(words))",
    "execle": "libc.execle(path, *array(words), array([]))",
    "execlp": "libc.clearenv(); libc.execlp(path, *array(words))",
    "fexecve": "os.execve(os.open(path, os.O_RDONLY), words, {})",
    "execveat": "libc.execveat(os.open('/', os.O_PATH), path[1:], array(words), array([]), 0)",
    "posix_spawn": "os.posix_spawn(path, words, {}); os.wait()",
    "posix_spawnp": "os.posix_spawnp('env', ['env', '-i', *words], {}); os.wait()",
    "system": "libc.clearenv(); libc.system(b'env -i ' + line)",
    "popen": "libc.unsetenv(b'LD_PRELOAD'); libc.popen(b'LD_PRELOAD= ' + line, b'w'); os.wait()",
    "twice": "libc.execve(path, array(words), array(['LD_PRELOAD=' + os.environ['LD_PRELOAD'], 'LD_PRELOAD=']))",
    "emptied": "subprocess.run(words, env={name: '' for name in os.environ})",
}


def python(code, *words):
    return [sys.executable, "-S", "-c", PRELUDE + code, *words]


def gaps(recording):
    """Those of the report, which the run has told too."""
    assert not recording.report["complete"] and "nothing lost" not in recording.stderr
    assert all(problem in recording.stderr for problem in recording.report["problems"])
    return "\n".join(recording.report["problems"])


def compile_c(name, text, *flags):
    if run("cc", "-x", "c", "-", "-o", name, *flags, input=text).returncode != 0:
        pytest.skip(f"cc cannot link with {' '.join(flags)}")
    return Path(name).absolute()


@pytest.mark.parametrize("way", WAYS)
def test_every_way_to_start_a_child_without_the_variables(record, way):
    assert record(python(WAYS[way], *script("marker_app", "marks:7"))).whole().counts("marks") == {"mark": 7}


def test_a_program_that_clears_its_environment_before_it_starts_a_runtime(start_on_device, no_leak_check):
    names = "GPUTAP_SOCKET GPUTAP_INJECTION OPENCL_LAYERS HSA_TOOLS_LIB CUDA_INJECTION64_PATH LD_PRELOAD".split()
    assert ticks(start_on_device(" ".join(f"setenv:{name}" for name in names) + " launch:6 sync").finish().whole().report) == 6


def test_clearenv_before_a_runtime_is_opened(record, no_leak_check):
    code = "libc.clearenv(); cl = ctypes.CDLL('libOpenCL.so.1'); cl.clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))"
    program("opencl_app")
    recording = record(python(code, "-"), env={"LD_LIBRARY_PATH": folder_of_layered_loader()}).whole()
    assert recording.report["processes"][0]["properties"]["opencl.way_in"] == "layer"


def test_each_runtime_under_a_cleared_environment(record, one_rocm):
    for name, env in (("opencl_app", {"PATH": os.environ["PATH"]}), ("hip_app", one_rocm.env()), ("cuda_app_stand_in", STAND_IN)):
        command = ["env", "-i", *(f"{key}={value}" for key, value in env.items()), *script(name, "launch:5 sync")]
        assert ticks(record(command).whole().report) == 5


def test_counters_follow_a_child_too(record):
    command = ["env", "-i", *(f"{key}={value}" for key, value in CUDA_STAND_IN.items())]
    recording = record(command + script("cuda_app_stand_in", "launch:3 sync"), "--counters", "waves", env=CUDA_STAND_IN)
    assert len(by_dispatch(recording.whole())) == 3


@unsanitized
def test_the_users_entries_stay_and_nothing_else_comes_back(record):
    tool = program("libuser_tool.so")
    given = {"A": "b c", "LD_PRELOAD": tool, "HSA_TOOLS_LIB": "mine.so", "CUDA_INJECTION64_PATH": "/my/tool.so"}
    outer = dict(line.split("=", 1) for line in record(["env"], env={"SECRET": "x"}).lines if "=" in line)
    lines = record(["env", "-i", *(f"{key}={value}" for key, value in given.items()), "env", "env"], env={"SECRET": "x"}).lines
    found = dict(line.split("=", 1) for line in lines)
    assert len(found) == len(lines) and found["A"] == "b c" and found["LD_PRELOAD"] == f"{tool}:{outer['LD_PRELOAD']}"
    assert set(found) - set(given) <= set(outer) - set(os.environ) - {"SECRET"} | {"GPUTAP_NEXT_CUDA_INJECTION"}
    assert found["HSA_TOOLS_LIB"].endswith("mine.so") and "/my/tool.so" in found.values()


def test_a_mended_shell_command_is_run_as_it_was_written(record):
    code = r"""libc.clearenv(); sys.exit(libc.system(b"printf '%s|' \"$0\" $# 'it'\\''s' \"a  b\"; exit 3") >> 8)"""
    recording = record(python(code, "-"))
    assert (recording.status, recording.stdout) == (3, "sh|0|it's|a  b|")


def test_a_start_that_fails_gives_its_own_error(record):
    code = "try: subprocess.run(words, env={})\nexcept OSError as error: print(error.errno)"
    assert record(python(code, "/no/such")).lines == ["2"]


@pytest.mark.parametrize("code", ["exec_unseen([])", "subprocess.run(words, env={'GPUTAP_INJECTION': 'off'})",
                                  "exec_unseen(['LD_PRELOAD=' + os.environ['LD_PRELOAD']])"])
@unsanitized
def test_a_child_out_of_the_agents_reach_is_named_without_its_secrets(start, code):
    job = start(python(code, *script("marker_app", "marks:3 say:ready read setenv:A=hf_" + "a1B" * 12)), "-q")
    assert job.line() == "ready"
    wait_until(lambda: any("marker_app" in problem for problem in report(job.path)["problems"]))
    text = gaps(job.finish())
    assert "marker_app marks:3" in text and "without gputap's variables" in text and "a1Ba1B" not in text


def test_a_child_in_another_network_namespace_is_named(record):
    if run("unshare", "-rn", "true").returncode != 0:
        pytest.skip("this user cannot make a network namespace")
    assert "another network namespace" in gaps(record(["unshare", "-rn", *script("marker_app", "marks:1 sleep:1500")]))


def test_a_static_program_is_named_only_if_it_may_use_a_device(record):
    plain = compile_c("plain", "int main() {}", "-static")
    driver = compile_c("driver", 'int open(const char*, int, ...); int main() { open("/no/dev/kfd", 0); }', "-static")
    record(["sh", "-c", f"{plain}; env -i {plain}; ls; cc --version; sleep 0.1"]).whole()
    for command in ([driver], ["sh", "-c", f"{driver}; {driver}"], python(WAYS["posix_spawnp"], driver)):
        assert gaps(record(command)) == f"{driver} may use /dev/kfd and is not recorded: it is linked statically"


@pytest.mark.skipif(os.geteuid() != 0, reason="giving a file away needs root")
def test_a_set_uid_program_is_named_only_if_it_may_use_a_device(record):
    if os.statvfs(".").f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
        pytest.skip("set-uid has no effect here")
    for source in (shutil.which("true"), program("opencl_app")):
        copy = shutil.copy(source, ".")
        os.chown(copy, 65534, 65534)
        os.chmod(copy, 0o4755)
    record(["sh", "-c", "./true"]).whole()
    assert "set-uid" in gaps(record(["sh", "-c", "./opencl_app"]))


def test_a_launcher_is_named(record):
    os.symlink(shutil.which("true"), "docker")
    assert "docker starts programs out of gputap's reach" in gaps(record(["./docker", "run"], "-q"))


def test_a_nested_recorder_has_its_work_and_the_outer_says_where_that_is(record):
    inner = f"env -i {GPUTAP} record -q -o inner.gputap -- env -i {program('marker_app')} marks:5"
    recording = record(["sh", "-c", f"{program('marker_app')} marks:2; {inner}"])
    assert recording.counts("marks") == {"mark": 2} and "-o inner.gputap" in gaps(recording)
    assert counts(report("inner.gputap"), "marks") == {"mark": 5} and report("inner.gputap")["complete"]


def test_a_nested_probe_is_no_gap(record):
    assert record([GPUTAP, "agents", "--json"]).whole().stdout == run(GPUTAP, "agents", "--json").stdout


def test_an_nvtx_tool_of_the_users_is_a_gap(record):
    program("cuda_app_stand_in")
    command = script("marker_app", "all-of-nvtx")
    assert "/my/tool.so" in gaps(record(command, "-q", env={"NVTX_INJECTION64_PATH": "/my/tool.so"}))
    assert "/my/tool.so" in gaps(record(["env", "NVTX_INJECTION64_PATH=/my/tool.so", *command]))
