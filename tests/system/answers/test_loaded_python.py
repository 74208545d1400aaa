"""Stacks of a Python that the program loads with dlopen. See programs/python_host.cpp."""
from collections import Counter
from pathlib import Path

import pytest
from harness import run, script, unsanitized
from python_programs import VERSIONS, Program, kernels_of, places, python_of, stack_of


def library_of(version):
    asked = "import sys, sysconfig; print(sys.base_prefix, sysconfig.get_config_var('LIBDIR'))"
    home, folder = run(python_of(version), "-c", asked).stdout.split()
    library = Path(folder) / f"libpython{version}.so.1.0"
    if not library.exists():
        pytest.skip(f"Python {version} has no shared library")
    return library, home


def starting(version, scope="local"):
    library, home = library_of(version)
    return f"{scope}:{library} setenv:PYTHONHOME={home} start"


class Script(Program):
    """Launches once, from a function on a line of choice."""

    def __init__(self, name="job.py", blank_lines=0):
        super().__init__("\n" * blank_lines + "def work(): run(*words('launch:1 sync'))  # work\nwork()  # top\n", name=name)
        self.stack = [["<string>", 1, "<module>"], [name, self.line("top"), "<module>"], [name, self.line("work"), "work"]]


def stacks_of(recording):
    return [places(stack_of(recording, kernel)) for kernel in kernels_of(recording)]


@unsanitized
@pytest.mark.parametrize("version", VERSIONS)
def test_a_python_that_is_loaded_after_the_first_record_has_stacks(record, version):
    job = Script()
    recording = record(script("python_host", f"own:launch:1,sync {starting(version)} file:job.py finish close own:launch:1,sync"),
                       env=job.env).whole()
    assert stacks_of(recording) == [[], job.stack, []]
    assert recording.report["processes"][0]["properties"]["python.version"].startswith(version.rstrip("t"))


@unsanitized
@pytest.mark.parametrize("scope", ["local", "global"])
def test_a_python_that_is_loaded_before_the_first_record_has_stacks(record, scope):
    job = Script()
    recording = record(script("python_host", f"{starting('3.12', scope)} file:job.py"), env=job.env).whole()
    assert stacks_of(recording) == [job.stack]


@unsanitized
def test_a_python_that_is_only_looked_at_can_be_unloaded_or_started_later(record):
    job, (probed, _), (chosen, home) = Script(), library_of("3.10"), library_of("3.13")
    recording = record(script("python_host", f"""global:{probed} own:launch:1,sync close gone:{probed}
        global:{chosen} sleep:5 own:launch:1,sync setenv:PYTHONHOME={home} start file:job.py"""), env=job.env).whole()
    assert stacks_of(recording) == [[], [], job.stack]


@unsanitized
@pytest.mark.parametrize("second", ["3.13", "3.14t"])
def test_a_python_that_starts_again_or_another_one_keeps_nothing_of_the_first(record, second):
    one, two = Script("one.py"), Script("two.py", blank_lines=3)
    recording = record(script("python_host", f"{starting('3.13')} file:one.py finish close {starting(second)} file:two.py"),
                       env=one.env).whole()
    assert stacks_of(recording) == [one.stack, two.stack]


@unsanitized
def test_native_frames_hang_from_a_loaded_pythons(record):
    job = Script()
    recording = record(script("python_host", f"own:launch:1,sync {starting('3.14')} file:job.py"), "--stacks", "native",
                       env=job.env).whole()
    own, scripted = (stack_of(recording, kernel) for kernel in kernels_of(recording))
    assert all(frame["module"] for frame in own + scripted[3:]) and places(scripted[:3]) == job.stack
    assert "run_from_python" in scripted[3]["function"]


@unsanitized
def test_an_unknown_python_is_named_and_free_to_go(record):
    job = Script()
    recording = record(script("python_host", f"own:launch:1,sync {starting('3.9')} file:job.py finish close "
                              f"gone:{library_of('3.9')[0]} sleep:5 own:launch:1,sync"), env=job.env).whole()
    notice, = recording.report["notices"]
    assert "Python 3.9." in notice and "is left alone" in notice and stacks_of(recording) == [[], [], []]


def test_threads_that_generate_code_and_threads_without_python_keep_their_own_stacks(record, no_leak_check):
    """A program of its own can be sanitized, and so this is what ThreadSanitizer sees of the stacks."""
    job = Program('''
        import _thread
        def work(number, lock):
            for turn in range(30):
                exec(compile("\\n" * number + "run('launch:1')", f"made{number}.py", "exec"))
            time.sleep(0.1)
            lock.release()
        locks = [_thread.allocate_lock() for _ in range(4)]
        for number, lock in enumerate(locks):
            lock.acquire(), _thread.start_new_thread(work, (number, lock))
        run("threads:2{ launch:30 }")
        [lock.acquire() for lock in locks], run("sync")
    ''')
    recording = record(script("python_host", f"own:launch:1,sync threads:3{{ own:launch:30 }} {starting('3.12')} file:job.py"),
                       env=job.env).whole()
    assert Counter(tuple(stack[-1]) if stack else None for stack in stacks_of(recording)) == {
        None: 151, **{(f"made{number}.py", number + 1, "<module>"): 30 for number in range(4)}}
