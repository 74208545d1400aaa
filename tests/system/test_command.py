"""The command cannot tell that it is being recorded, and no file is lost."""
import os
import pty
import resource
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

import pytest
from harness import BUILD, GPUTAP, counts, gputap, program, report, run, script, unsanitized, wait_until


def marker_app(text):
    return script("marker_app", text)


def test_arguments_arrive_exactly(record):
    arguments = ["", "two words", "--", "-o", "[a,b]", "%pid%", "$HOME", "é\n", "--help", "report"]
    assert record(["printf", "<%s>", *arguments]).stdout == "".join(f"<{word}>" for word in arguments)


def test_dashes_are_optional():
    assert gputap("record", "-q", "echo", "-o", "--", "report", "--json").stdout == "-o -- report --json\n"


def test_streams_are_the_commands_own():
    done = gputap("record", "-q", "--", "sh", "-c", f"cat; echo error >&2; {program('marker_app')} marks:1", input="in")
    assert (done.stdout, done.stderr) == ("in", "error\n")


def test_a_closed_stream_stays_closed_and_the_trace_stays_whole():
    command = "exec \"$0\" record -o t.gputap -- sh -c 'test ! -e /proc/$$/fd/2 -a ! -e /proc/$$/fd/0' <&- 2>&-"
    assert run("sh", "-c", command, GPUTAP).returncode == 0
    assert report("t.gputap")["complete"]


def test_no_descriptor_leaks_into_the_command(record):
    assert record(["ls", "/proc/self/fd"]).stdout == run("ls", "/proc/self/fd").stdout


def test_a_pipe_closes_when_the_command_closes_it(start):
    job = start(["sh", "-c", "exec >&-; read line"])
    assert job.process.stdout.read() == ""
    assert job.process.poll() is None


@pytest.mark.parametrize("command, status", [("exit 0", 0), ("exit 42", 42), ("kill -9 $$", 137),
                                             pytest.param("kill -SEGV $$", 139, marks=unsanitized)])
def test_exit_status(record, command, status):
    recording = record(["sh", "-c", command])
    assert recording.status == status
    assert recording.report["complete"] == (status < 128)


def test_a_command_that_cannot_run_leaves_files_as_they_were(record, tmp_path):
    earlier = record(marker_app("marks:1"))
    before = earlier.path.read_bytes()
    missing = record(["no-such-program"], path=earlier.path)
    assert (missing.status, missing.stderr) == (127, "gputap: no-such-program: command not found\n")
    assert record([earlier.path]).status == 126
    assert list(tmp_path.iterdir()) == [earlier.path] and earlier.path.read_bytes() == before


def test_a_trace_that_cannot_be_written_keeps_the_command_from_running(record):
    for path in ("/proc/no/trace.gputap", "/dev/full"):
        recording = record(["echo", "ran"], path=path)
        assert (recording.status, recording.stdout) == (125, "")


@pytest.mark.parametrize("arguments", [[], ["bogus"], ["record"], ["record", "--bogus", "true"], ["report", "--bogus"],
                                       ["record", "--api", "some", "true"], ["record", "--linger", "5", "true"],
                                       ["record", "-o", "%rnak%", "true"], ["report", "--top", "-1"]])
def test_wrong_usage(arguments):
    done = gputap(*arguments)
    assert (done.returncode, done.stdout) == (2, "") and "gputap" in done.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGRTMIN + 1])
def test_a_signal_arrives_once(start, send, number):
    job = start(marker_app(f"count-signals:{int(number)}"))
    assert job.line() == "ready"
    send(job.pid, number)
    recording = job.finish()
    assert (recording.status, recording.lines) == (0, ["1"])


def test_ctrl_c_on_a_terminal_arrives_once(start):
    ours, theirs = pty.openpty()
    job = start(marker_app("count-signals:2"), stdin=theirs,
                preexec_fn=lambda: os.close(os.open(os.ttyname(0), os.O_RDWR)))
    assert job.line() == "ready"
    os.write(ours, b"\x03")
    assert job.finish().lines == ["1"]


def test_suspend_and_resume_reach_the_command(start):
    def state(pid):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]

    job = start(marker_app("pid read marks:1"), start_new_session=False, preexec_fn=os.setpgrp)
    pids = [job.pid, job.line()]
    os.kill(job.pid, signal.SIGTSTP)
    wait_until(lambda: [state(pid) for pid in pids] == ["T", "T"])
    os.kill(job.pid, signal.SIGCONT)
    job.finish().whole()


def test_ignored_and_blocked_signals_are_inherited(record):
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    command = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    recording = record(command, preexec_fn=prepare)
    assert (recording.status, recording.stdout) == (0, run(*command, preexec_fn=prepare).stdout)


@unsanitized
def test_the_users_preloads_stay_and_come_first(record):
    tool = program("libuser_tool.so")
    assert record(["printenv", "LD_PRELOAD"], env={"LD_PRELOAD": tool}).stdout.startswith(f"{tool}:")


def test_only_allowed_variables_are_stored(record):
    recording = record(marker_app("marks:1"), env={"API_TOKEN": "hunter2", "CUDA_VISIBLE_DEVICES": "3"})
    assert recording.report["processes"][0]["properties"]["CUDA_VISIBLE_DEVICES"] == "3"
    assert "hunter2" not in str(recording.tables)


def test_placeholders(record, tmp_path):
    pattern = "%hostname%/%tag%.%pid%.%p.%rank%of%size%.%job%.%nid%.%env{X}%.$env{X}.%q{X}.%arg1%.{rank}.%launch_date%"
    env = {"OMPI_COMM_WORLD_RANK": 3, "OMPI_COMM_WORLD_SIZE": 8, "SLURM_JOB_ID": 77, "X": "%pid%"}
    pid, = record(marker_app("pid"), path=pattern, env=env).lines
    name = f"marker_app.{pid}.{pid}.3of8.77.3.%pid%.%pid%.%pid%.pid.3.{time.strftime('%F')}"
    assert os.listdir(tmp_path / socket.gethostname()) == [name]


def test_arguments_in_a_name_make_no_folders(record, tmp_path):
    record(["true", "../../x", "a b"], path="%argv%")
    assert os.listdir(tmp_path) == ["true_x_a b"]


def test_report_finds_the_newest_default_trace():
    for marks in (1, 2):
        done = gputap("record", "--", *marker_app(f"pid sleep:20 marks:{marks}"))
        assert f"gputap report marker_app-{done.stdout.strip()}.gputap" in done.stderr
    assert counts(report(), "marks") == {"mark": 2}


def test_earlier_traces_are_moved_aside_aloud(record):
    messages = [record(marker_app(f"marks:{marks}"), "-q", path="t.gputap").stderr for marks in (1, 2, 3)]
    assert messages == ["", *(f"gputap: moved the earlier t.gputap to t.{n}.gputap\n" for n in (1, 2))]
    assert [counts(report(f"t{n}.gputap"), "marks")["mark"] for n in (".1", ".2", "")] == [1, 2, 3]


def test_another_kind_of_file_is_refused_and_an_empty_one_used(record):
    Path("train.py").write_text("print(1)")
    assert record(["true"], path="train.py").status == 125
    assert Path("train.py").read_text() == "print(1)"
    Path("empty").touch()
    record(marker_app("marks:1"), path="empty").whole()


@pytest.mark.parametrize("name", ["out/%rank%.gputap", "out/same.gputap", "out/"])
def test_six_ranks_in_one_folder(start, name):
    """Fault: six MPI ranks fought over the output."""
    jobs = [start(marker_app(f"marks:{10 ** rank} sleep:300"), path=name, env={"PMI_RANK": rank}) for rank in range(6)]
    assert [job.finish().status for job in jobs] == [0] * 6
    summary = report("out")
    assert summary["complete"] and len(summary["traces"]) == 6
    assert counts(summary, "marks") == {"mark": 111111}
    assert sorted(process["rank"] for process in summary["processes"]) == list(range(6))


@pytest.mark.parametrize("room_again", [False, True])
def test_a_full_disk_costs_events_and_not_the_job(start, room_again):
    job = start(marker_app("ranges:1 say:ready read ranges:499999 sleep:500 say:done read"))
    assert job.line() == "ready"
    resource.prlimit(job.pid, resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))
    job.resume()
    assert job.line() == "done"
    if room_again:
        resource.prlimit(job.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    recording = job.finish()
    assert recording.status == 0 and recording.stderr.count("cannot write the trace") == 1
    lost = 500000 - recording.counts("ranges")["range"]
    assert lost > 0 and f"{lost:,}" in recording.stderr
    assert (recording.report["lost_events"], recording.report["problems"]) == (lost, [])


def test_says_why_nothing_attached(record, tmp_path):
    said = record(["true"]).stderr
    assert "no back end attached: the program used no device" in said and "nothing lost" not in said
    (tmp_path / "docker").symlink_to(shutil.which("true"))
    assert "docker ... gputap record -- PROGRAM" in record([tmp_path / "docker"]).stderr


def test_a_process_of_another_user_is_refused(record):
    if os.geteuid() != 0:
        pytest.skip("changing user needs root")
    code = ("import ctypes, os; mark = ctypes.CDLL(None).roctxMarkA; ctypes.CDLL(os.environ['LIBRARY'], ctypes.RTLD_GLOBAL);"
            "os.setuid(65534); mark(b'x')")
    recording = record([sys.executable, "-c", code], env={"LIBRARY": BUILD / "lib/compat/libroctx64.so.4"})
    assert (recording.status, recording.report["processes"]) == (0, [])
    assert "a process of user 65534 is not recorded" in recording.stderr


def test_a_moved_tree_works_even_under_a_name_with_spaces(tmp_path):
    moved = tmp_path / "my tools"
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, moved / folder, symlinks=True)
    done = run(moved / "bin/gputap", "record", "-o", "t.gputap", "--", "env", "-i", "/bin/sh", "-c",
               "grep agent /proc/$$/maps; $0 marks:3",
               program("marker_app"))
    assert f"{moved}/lib/libgputap-agent.so" in done.stdout
    assert counts(report("t.gputap"), "marks") == {"mark": 3}
