"""Stacks, against what Python's own traceback says of them."""
import csv
import json

import pytest
from harness import ROOT, STAND_IN, gputap, program, script, unsanitized
from python_programs import FREE_THREADED, VERSIONS, Program, kernels_of, places, python_of, stack_of

pytestmark = unsanitized

# Each launch prints its stack from the same line.
ODD_STACKS = '''
    import asyncio, json, threading, traceback
    def tell():
        print(json.dumps([(f.filename, f.lineno, f.name) for f in traceback.extract_stack()[:-1]]), flush=True)
    def launch():
        tell(); run(*words("launch:1 sync"))
    def generate():
        for _ in range(3):
            yield launch()
    class Layer:
        def __init__(self):
            launch()
        def __call__(self, depth):
            return self(depth - 1) if depth else [launch() for _ in range(2)]
    async def später():
        await asyncio.sleep(0)
        launch()
    def 漢字():
        try:
            raise ValueError
        except ValueError:
            dict(a=1,
                 b=launch(),
                 c=3)
    for _ in range(40):
        Layer()
    list(generate()), Layer()(60), asyncio.run(später()), 漢字()
    for number in range(30):
        exec(compile("\\n" * 400 * number + "launch()", f"made{number}😀.py", "exec"))
    thread = threading.Thread(target=launch)
    thread.start(); thread.join()
'''


def lines_of(recording):
    return {line["line"]: line["count"] for line in recording.report["lines"] if line["count"]}


@pytest.mark.parametrize("version", VERSIONS)
def test_each_launch_has_the_stack_that_python_gives(record, version):
    job = Program(ODD_STACKS, python=python_of(version), name="jöb.py")
    recording = record(job.command, env=job.env).whole()
    assert len(recording.lines) == 79
    assert [places(stack_of(recording, kernel)) for kernel in kernels_of(recording)] == list(map(json.loads, recording.lines))
    named = recording.report["processes"][0]["properties"]["python.version"]
    assert named.startswith(version.rstrip("t")) and named.endswith("(free-threaded)") == (version in FREE_THREADED)


@pytest.mark.parametrize("version", FREE_THREADED)
def test_threads_that_run_at_once_each_have_their_stack(record, version):
    """From 3.14 each runs its own copy of the bytecode, and a new thread replaces the list of copies."""
    job = Program('''
        import threading
        launch = words("launch:1")
        def work(number):
            together.wait()
            for turn in range(20):
                run(*launch)  # shared
                exec(compile("\\n" * number + "run(*launch)", f"made{number}.py", "exec"))
            together.wait()
        run(*words("launch:1 sync"))  # first
        together = threading.Barrier(24)
        threads = [threading.Thread(target=work, args=[number]) for number in range(24)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        run(*words("sync"))
        print(sys._is_gil_enabled(), *(thread.native_id for thread in threads))
    ''', python=python_of(version))
    recording = record(job.command, env=job.env).whole()
    has_lock, *threads = recording.stdout.split()
    assert has_lock == "False"
    for number, thread in enumerate(map(int, threads)):
        assert [places(stack_of(recording, kernel))[-1] for kernel in kernels_of(recording) if kernel["thread"] == thread] == [
            [str(job.path), job.line("shared"), "work"], [f"made{number}.py", number + 1, "<module>"]] * 20


@pytest.mark.parametrize("version", VERSIONS)
def test_generated_code_never_gets_the_line_of_code_that_was_freed(record, version):
    """Each piece has the shape of the last, and so takes its address, as do its names and its table of lines."""
    job = Program('''
        import gc, json
        launch = words("launch:1")
        class Name(str):
            pass
        def make(file, line, function="<module>", tail=""):
            source = "run(*launch)" if function == "<module>" else f"def {function}(): run(*launch)\\n{function}()"
            print(json.dumps([file, line, function]))
            exec(compile("\\n" * (line - 1) + source + tail, file, "exec"), {"run": run, "launch": launch})
            gc.collect()
        gc.freeze()
        for number in list(range(10, 30)) * 2:
            make(f"made{number}.py", 1)
        for number in range(10, 30):
            make("<string>", number)
        for number in range(10, 30):
            make("<string>", 1, f"f{number}")
        for number in range(10, 30):
            make("long.py", number, tail="\\nx = launch" * 700)
        make(Name("named.py"), 1)
        run(*words("sync"))
    ''', python=python_of(version))
    recording = record(job.command, env=job.env).whole()
    assert len(recording.lines) == 101
    assert [places(stack_of(recording, kernel))[-1] for kernel in kernels_of(recording)] == list(map(json.loads, recording.lines))


def test_a_source_that_is_compiled_again_adds_no_frames(record):
    job = Program('''
        kept = [compile("run(*words('launch:1'))", "again.py", "exec") for _ in range(100)]
        for code in kept:
            exec(code)
        run(*words("sync"))
    ''')
    recording = record(job.command, env=job.env).whole()
    assert len(recording.tables["dispatch"]) == 100 and len({kernel["frame"] for kernel in recording.tables["dispatch"]}) == 1


def test_calls_keep_their_lines_past_the_frames_that_a_process_remembers(record):
    job = Program('''
        def dive(depth):
            return dive(depth - 1) if depth else run(*words("launch:1"))  # deep
        def ordinary():
            run(*words("launch:1"))  # ordinary
        for number in range(700):
            exec(compile("dive(400); run(*words('launch:1'))", f"made{number}.py", "exec"))
            ordinary()
        run(*words("launch:1 sync"))  # last
    ''')
    recording = record(job.command, env=job.env).whole()
    frames, kernels = (list(csv.reader(gputap("query", "--csv", sql, recording.path).stdout.splitlines()))[1:] for sql in (
        "select id, parent, file, line, function from frames", "select frame from kernels order by begin_ns"))
    assert len(frames) > 1 << 18 and not recording.report["notices"]
    by_id, stacks = {number: rest for number, *rest in frames}, []
    for number, in kernels:
        stacks.append([])
        while number in by_id:
            number, file, line, function = by_id[number]
            stacks[-1].insert(0, [file, int(line), function])
    deep, ordinary = ([str(job.path), job.line(mark), name] for mark, name in (("deep", "dive"), ("ordinary", "ordinary")))
    for number in range(700):
        made = [f"made{number}.py", 1, "<module>"]
        assert [stack[1:] for stack in stacks[3 * number:3 * number + 3]] == [[made] + [deep] * 401, [made], [ordinary]]
    assert stacks[-1] == [[str(job.path), job.line("last"), "<module>"]]


def test_more_stacks_than_a_thread_remembers_each_keep_their_line(record):
    job = Program("launch = words('launch:1')\nfor _ in range(2):\n" + 3000 * "    run(*launch)\n" + "run(*words('sync'))")
    recording = record(job.command, env=job.env).whole()
    frames = {frame["id"]: frame for frame in recording.tables["frame"]}
    assert [frames[kernel["frame"]]["line"] for kernel in kernels_of(recording)] == 2 * list(range(5, 3005))


@pytest.mark.parametrize("version", VERSIONS)
def test_a_silent_thread_is_sampled_and_a_running_one_is_not_harmed(record, version):
    job = Program('''
        import threading
        def churn(end):
            run(*words("launch:1"))
            while time.time() < end:
                exec("def dive(n): return n and dive(n - 1)\\ndive(300)", {})
        run(*words("launch:1 sync"))
        time.sleep(0.3)  # asleep
        threads = [threading.Thread(target=churn, args=[time.time() + 0.1 * n]) for n in range(5)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        run(*words("launch:1 sync"))
    ''', python=python_of(version))
    recording = record(job.command, env=job.env).whole()
    assert [str(job.path), job.line("asleep"), "<module>"] in [
        places(stack_of(recording, sample))[-1] for sample in recording.tables["host_sample"]]


def test_an_unknown_python_is_left_alone_and_named(record):
    job = Program('run(*words("launch:3 sync"))', python=python_of("3.9"))
    recording = record(job.command, env=job.env).whole()
    assert "Python 3.9." in recording.stderr and "is left alone" in recording.report["notices"][0]
    assert recording.counts() == {"tick": 3} and not recording.tables["frame"]


def test_stacks_can_be_switched_off_and_need_no_calls(record):
    job = Program('run(*words("launch:3 sync"))  # here')
    assert not record(job.command, "--stacks", "none", env=job.env).whole().tables["frame"]
    assert lines_of(record(job.command, "--api", "none", env=job.env).whole()) == {job.line("here"): 3}


def test_the_users_line_is_ranked_and_not_the_librarys(record, tmp_path):
    (tmp_path / "site-packages/torch").mkdir(parents=True)
    (tmp_path / "site-packages/torch/__init__.py").write_text(
        "from scripted import run, words\ndef add(count): run(*words(f'launch:{count}'))\n")
    job = Program('''
        sys.path.insert(0, os.path.abspath("site-packages"))
        import torch
        def model():
            torch.add(5)  # five
        model()
        torch.add(2)  # two
        run(*words("sync"))
    ''')
    recording = record(job.command, env=job.env).whole()
    assert lines_of(recording) == {job.line("five"): 5, job.line("two"): 2}
    assert [frame["function"] for frame in recording.report["lines"][0]["stack"]][-1] == "add"


def test_a_forked_child_numbers_its_own_frames(record):
    job = Program('''
        def work():
            run(*words("launch:2 sync"))  # work
        run(*words("mark:first"))
        if os.fork() == 0:
            work()
            os._exit(0)
        os.wait(), work()
    ''')
    assert lines_of(record(job.command, env=job.env).whole()) == {job.line("work"): 4}


def test_the_backward_threads_kernels_belong_to_the_line_and_range_that_wait(record):
    job = Program(f'''
        import ctypes
        backward = ctypes.CDLL("{program("libautograd_module.so")}").backward
        hook = ctypes.CFUNCTYPE(None)(lambda: run(*words("launch:4")))  # hook
        for _ in range(5):
            run(*words("push:step launch:1"))
            print(backward(hook))  # backward
            run(*words("sync pop"))
        print(backward(None))
    ''')
    recording = record(job.command, env=job.env).whole()
    assert recording.lines == ["7852"] * 5 + ["-1"]
    main = recording.report["processes"][0]["pid"]
    helped = [kernel for kernel in recording.tables["dispatch"] if kernel["thread"] != main]
    assert [[frame["line"] for frame in stack_of(recording, kernel)] for kernel in helped] == [
        [job.line("backward"), job.line("hook")]] * 20
    assert recording.report["ranges"][0]["gpu_count"] == 25 and recording.report["steps"]["count"] == 5


def test_a_graphs_kernels_lead_to_their_capture(record):
    job = Program('''
        run(*words("capture push:model push:attention"))
        run(*words("launch:2"))  # attention
        run(*words("pop"))
        run(*words("shaped"))  # head
        run(*words("pop instantiate"))
        run(*words("push:decode replay:7 sync pop"))
    ''', module="libcuda_module_stand_in.so")
    # The CUPTI among this Python's packages would come first.
    recording = record(job.command, env={**job.env, **STAND_IN, "GPUTAP_CUPTI": program("cupti/libcupti.so.13")}).whole()
    assert lines_of(recording) == {job.line("attention"): 14, job.line("head"): 7}
    assert {line["ranges"] for line in recording.report["lines"] if line["count"]} == {
        "decode > model > attention", "decode > model"}
    assert {group["name"]: group["gpu_count"] for group in recording.report["ranges"]} == {
        "decode": 21, "model": 21, "attention": 14}


def test_native_stacks_have_source_lines(record):
    recording = record(script("opencl_app", "shaped sync"), "--stacks", "native").whole()
    source = (ROOT / "tests/programs/opencl_app.cpp").read_text().splitlines()
    lines = [line for line in recording.report["lines"] if line["count"]]
    assert len(lines) == 2 and all(line["function"].endswith("launch_shaped()") for line in lines)
    assert all("clEnqueueNDRangeKernel" in source[line["line"] - 1] for line in lines)
    assert "main" in [frame["function"] for frame in lines[0]["stack"]]


def test_native_frames_hang_from_pythons(record):
    job = Program('run(*words("launch:1 sync"))  # here')
    recording = record(job.command, "--stacks", "NATIVE", env=job.env).whole()
    first, *rest = stack_of(recording, recording.tables["dispatch"][0])
    assert (first["file"], first["line"]) == (str(job.path), job.line("here")) and lines_of(recording) == {job.line("here"): 1}
    assert all(frame["module"] for frame in rest) and "main" in [frame["function"] for frame in rest]


def test_hip_launches_have_stacks(one_rocm):
    recording = one_rocm.record("hip_app", "launch:3 sync", "--stacks", "native").whole()
    stacks = [[frame["function"] for frame in stack_of(recording, kernel)] for kernel in recording.tables["dispatch"]]
    assert len(stacks) >= 3 and all("main" in stack for stack in stacks)
