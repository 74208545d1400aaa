"""A jitted function's lines, operators and compilations, with stand-ins for XLA's ranges and for CUDA."""
import textwrap

import pytest
from harness import STAND_IN, program, unsanitized
from python_programs import Program, kernels_of, stack_of
from traces import query

pytestmark = unsanitized
# The texts have the form that JAX 0.11 gives them. Frames in this file are those of the call that traced.
PRELUDE = '''
    import ctypes
    xla = ctypes.CDLL(os.environ["XLA_RANGES"])
    HERE = __file__ + ":1:10[&lt;module&gt;]"
    def push(title, *sources):
        xla.xla_push(title.encode(), "\\n".join(["", *sources, ""]).encode() if sources else None)
    def operation(title, *sources):
        push(f"Thunk:#{title}#", *sources)
        run(*words("launch:1"))
        xla.xla_pop()
'''


@pytest.fixture
def record_xla(record):
    def record_text(text):
        job = Program(textwrap.dedent(PRELUDE) + textwrap.dedent(text), module="libcuda_module_stand_in.so")
        env = {**job.env, **STAND_IN, "GPUTAP_CUPTI": program("cupti/libcupti.so.13"), "XLA_RANGES": program("libxla_ranges.so")}
        return job, record(job.command, env=env).whole()
    return record_text


def traced_frames(job, recording, kernel):
    stack = stack_of(recording, kernel)
    return [(frame["file"], frame["line"], frame["function"]) for frame in stack if frame["file"] != str(job.path)]


def test_a_kernel_has_the_frames_of_its_heaviest_operation(record_xla):
    job, recording = record_xla('''
        push("XlaModule:#hlo_module=jit_step,program_id=5#", HERE)
        operation("name=jit(step),hlo_op=gemm_fusion_dot.1", "- /m.py:16:12[step] sub", "- /m.py:16:16[step] mul",
                  "- /m.py:16:50[step]", "-- /a b:c/m.py:11:21[Net.loss] transpose(jvp())/dot_general")
        operation("name=jit(step)/while/body,hlo_op=loop_fusion", "- /m.py:9:2[step]", "-- /m.py:9:5[&lt;lambda&gt;]",
                  "--- /m.py:9:2[step]", "---- /m.py:9:5[&lt;lambda&gt;]", "----- /m.py:4:1[cell] tanh")
        operation("hlo_op=copy.12", "")
        operation("hlo_op=fusion.2", "--- no place")
        xla.xla_pop()
        run(*words("launch:1 sync"))
    ''')
    assert [traced_frames(job, recording, kernel) for kernel in kernels_of(recording)] == [
        [("/m.py", 16, "step"), ("/a b:c/m.py", 11, "Net.loss"), (None, None, "jit(step)/transpose(jvp())/dot_general")],
        [("/m.py", 9, "step"), ("/m.py", 9, "<lambda>"), ("/m.py", 4, "cell"), (None, None, "jit(step)/while/body/tanh")],
        [], [], []]
    assert not any(traced_frames(job, recording, call) for call in recording.tables["call"])


@pytest.mark.parametrize("module, shared, lines", [
    ("jit_step", '[HERE, "/setup.py:3:1[prepare]"]', [16]),
    ("jit__unnamed_wrapped_function_", "[HERE]", [16]),
    ("jit_step", '["/other_program.py:3:1[main]"]', [16]),
    ("jit_matmul", '["/other_program.py:3:1[main]"]', []),
])
def test_only_the_frames_inside_the_jitted_function_are_added(record_xla, module, shared, lines):
    job, recording = record_xla(f'''
        push("XlaModule:#hlo_module={module},program_id=5#", *{shared})
        operation("hlo_op=fusion", "- /m.py:16:12[step] sub")
        run(*words("sync"))
    ''')
    assert [line for file, line, _ in traced_frames(job, recording, kernels_of(recording)[0]) if file] == lines


def test_an_eager_operation_keeps_the_line_of_each_call(record_xla):
    job, recording = record_xla('''
        def multiply():
            push("XlaModule:#prefix=jit(matmul)/dot_general,hlo_module=jit_matmul,program_id=5#")
            operation("name=,hlo_op=gemm_fusion_dot", "- " + HERE, f"-- {__file__}:1:1[multiply]")
        multiply()
        run(*words("sync"))
    ''')
    assert [frame["function"] for frame in stack_of(recording, kernels_of(recording)[0])] == ["<module>", "multiply", "operation"]


def test_a_command_buffers_kernels_keep_the_operations_of_their_capture(record_xla):
    job, recording = record_xla('''
        def step(first):
            push("XlaModule:#hlo_module=jit_step,program_id=5#", HERE)
            if first:
                run(*words("capture"))
                operation("name=jit(step)/jvp(Net)/up,hlo_op=gemm_fusion_dot.1", "- /m.py:16:5[step] dot_general")
                operation("name=jit(step),hlo_op=loop_add_fusion.2", "- /m.py:17:5[step] transpose(jvp(Net))/up/add")
                run(*words("instantiate"))
            push("Thunk:#hlo_op=command_buffer#")
            run(*words("replay:1"))
            xla.xla_pop(), xla.xla_pop()
        push("XlaCompile:#module=jit_step#")  # compiles
        xla.xla_pop()
        for number in range(7):
            step(number == 0)
        run(*words("sync"))
    ''')
    assert query("select operator, module, phase, file, line, count(*) from kernels group by 1", recording.path) == [
        ("gemm_fusion_dot", "Net.up", "forward", "/m.py", 16, 7), ("loop_add_fusion", "Net.up", "backward", "/m.py", 17, 7)]
    assert recording.report["steps"]["count"] == 7
    compiled, = recording.report["compilation"]["lines"]
    assert (compiled["count"], compiled["evidence"], compiled["stack"][0]["line"]) == (1, "recorded", job.line("compiles"))
