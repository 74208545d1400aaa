"""A recorder needs no privilege, and listens to its own user alone."""
import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, Job, counts, program, report, run

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="changing user needs root")
ALICE, BOB = ({"user": number, "group": number, "extra_groups": []} for number in (65533, 65534))


@pytest.fixture
def public():
    """A folder that anybody can use, with a copy of the build: the checkout may be in a private one."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, Path(folder, part), symlinks=True)
        os.mkdir(Path(folder, "tests"))
        shutil.copy(program("marker_app"), Path(folder, "tests"))
        os.chdir(folder)
        yield Path(folder)


@pytest.fixture
def alices_job(public):
    job = Job(public / "t.gputap", ["sh", "-c", "env | grep ^GPUTAP_ | xargs; tests/marker_app marks:5 say:ready read marks:5"],
              tool="bin/gputap", **ALICE)
    job.variables = dict(word.split("=", 1) for word in job.line().split())
    assert job.line() == "ready"
    yield job
    job.process.kill()


def test_an_unprivileged_user_records_and_controls(alices_job):
    done = run("bin/gputap", "snapshot", **ALICE)
    assert counts(report(done.stdout.strip()), "marks") == {"mark": 5}
    assert alices_job.finish().whole().counts("marks") == {"mark": 10}


def test_another_user_cannot_feed_a_recorder(alices_job, public):
    env = {**alices_job.variables, "LD_PRELOAD": public / "lib/libgputap-agent.so",
           "ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert run("tests/marker_app", "mark:forged", env=env, **BOB).returncode == 0
    assert run("tests/marker_app", "mark:own", env=env, **ALICE).returncode == 0
    assert alices_job.finish().counts("marks") == {"mark": 10, "own": 1}


def test_another_user_cannot_control_a_recorder(alices_job):
    assert "no recorder of yours" in run("bin/gputap", "pause", alices_job.path, **BOB).stderr
    name, = {word for word in Path("/proc/net/unix").read_text().split() if f"control-65533-{alices_job.pid}-" in word}

    def greeting(user, request):
        os.seteuid(user["user"])
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as caller:
                caller.connect("\0" + name[1:])
                caller.send(request)
                return caller.recv(1000)
        except ConnectionError:
            return b""
        finally:
            os.seteuid(0)

    assert [greeting(BOB, request) for request in (b"p", b"s")] == [b"", b""] and b"t.gputap" in greeting(ALICE, b"r")
    assert alices_job.finish().whole().counts("marks") == {"mark": 10} and not list(Path().glob("*snapshot*"))
