"""PyTorch's operators: the real library, with the stand-in of CUDA under operators of the test's own."""
import json
from collections import Counter
from pathlib import Path

import pytest
from harness import STAND_IN, run, script, unsanitized
from python_programs import Program, kernels_of, stack_of
from pytorch import python_with_torch

BACKWARD_FRAME, LEARNED, GRADIENTS_ON, GRADIENTS_OFF = 3, 1, 1, 2

ON_THE_CPU = '''
import json, torch
from torch import nn
torch.manual_seed(0)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(nn.Sequential(nn.Conv2d(4, 4, 3, stride=(1, 2)), nn.ReLU()) for _ in range(2))
        self.head = nn.Linear(2, 3, dtype=torch.float64)
    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return self.head(x.double().view(1, 1, 1, 2, 4, -1, 2)).bfloat16()
net = Net()
optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
for batch in torch.utils.data.DataLoader(torch.randn(4, 4, 8, 12), batch_size=2, num_workers=1):
    with torch.profiler.profile(record_shapes=True) as profile, torch.profiler.record_function("mine"):
        loss = net(batch).square().sum()
        loss.backward()
    optimizer.step()
    print(loss.item().hex(), net.head.weight.sum().item().hex())
with torch.no_grad():
    net(batch)
torch.nested.nested_tensor([torch.ones(2, 3), torch.ones(4, 3)]).relu(), torch.eye(3).to_sparse() * 2
profile.export_chrome_trace("kineto.json")
json.dump([(path or "Net", type(each).__name__) for path, each in net.named_modules() if path != "blocks"], open("modules", "w"))
'''

TRAINING = '''
    import torch
    from torch import nn
    launch, shaped = words("launch:1"), words("shaped")
    library = torch.library.Library("own", "DEF")
    library.define("scale(Tensor x) -> Tensor")
    library.impl("scale", lambda x: (run(*(shaped if len(x) == 8 else launch)), x * 2)[1], "CPU")
    class Scale(torch.autograd.Function):
        forward = staticmethod(lambda context, x: torch.ops.own.scale(x))
        backward = staticmethod(lambda context, x: torch.ops.own.scale(x))
    class Layer(nn.Module):
        def forward(self, x):
            return Scale.apply(x)
    model = nn.Sequential(*(Layer() for _ in range(10)))
    run(*launch)
    for step in range(280):
        model(torch.ones(8 if step in (250, 251) else 4, requires_grad=True)).sum().backward()
    run(*words("sync"))
'''


def origins(recording):
    """Of each kernel: its operators with their shapes, its backward node, its module, and whether that was learned."""
    signatures = {row["id"]: row for row in recording.tables["signature"]}
    found = []
    for kernel in kernels_of(recording):
        chain, number = [], kernel["signature"]
        while number:
            chain.insert(0, signatures[number])
            number = chain[0]["parent"]
        stack = stack_of(recording, kernel)
        node = stack[-1] if stack and stack[-1]["kind"] == BACKWARD_FRAME else None
        modules = [frame["layer"] for frame in (stack_of(recording, node, "forward") if node else stack) if frame["layer"]]
        found.append(([(link["name"], link["shapes"]) for link in chain], node and (node["function"], node["forward_operator"]),
                      modules[-1:], bool(chain) and chain[-1]["observation"] == LEARNED))
    return found


@unsanitized
def test_operators_are_those_of_torch_profiler_and_the_job_is_unchanged(record, torch_python):
    Path("job.py").write_text(ON_THE_CPU)
    alone = run(torch_python, "job.py")
    recording = record([torch_python, "job.py"], "--operators", "all").whole()
    assert recording.lines == alone.stdout.splitlines() and len(recording.lines) == 2
    assert recording.report["notices"] == []

    mine = max((row for row in recording.tables["range"] if row["name"] == "mine"), key=lambda row: row["begin"])
    ours = [row for row in recording.tables["operation"]
            if row["process"] == mine["process"] and mine["begin"] <= row["begin"] <= mine["end"]]
    theirs = [event for event in json.loads(Path("kineto.json").read_text())["traceEvents"]
              if event.get("cat") == "cpu_op" and not event["name"].startswith("autograd::engine")]
    assert Counter(row["name"] for row in ours) == Counter(event["name"] for event in theirs)

    def tensors(name, shapes, types):
        return name, tuple((tuple(shape), kind) for shape, kind in zip(shapes, types) if kind not in ("Scalar", "ScalarList", "")
                           and kind != "TensorList")

    assert (Counter(tensors(row["name"], json.loads(row["shapes"]), json.loads(row["types"])) for row in ours if row["shapes"])
            == Counter(tensors(event["name"], event["args"]["Input Dims"], event["args"]["Input type"])
                       for event in theirs if event["name"].startswith("aten::")))
    assert ({row["arguments"] and tuple(json.loads(row["arguments"])) for row in recording.tables["signature"]
             if row["name"] == "aten::convolution"}
            == {tuple(event["args"]["Concrete Inputs"]) for event in theirs if event["name"] == "aten::convolution"})

    frames = recording.tables["frame"]
    assert {(row["layer"], row["layer_class"]) for row in frames if row["layer"]} == set(map(tuple, json.load(open("modules"))))
    assert {row["gradients"] for row in frames if row["layer"] == "Net"} == {GRADIENTS_ON, GRADIENTS_OFF}
    links = {(row["function"], row["forward_operator"], [each["layer"] for each in stack_of(recording, row, "forward")
                                                         if each["layer"]][-1])
             for row in frames if row["function"] in ("ConvolutionBackward0", "AddmmBackward0", "ReluBackward0")}
    assert links == {("AddmmBackward0", "aten::linear", "head"),
                     *(("ConvolutionBackward0", "aten::conv2d", f"blocks.{block}.0") for block in (0, 1)),
                     *(("ReluBackward0", "aten::relu", f"blocks.{block}.1") for block in (0, 1))}
    assert recording.counts("ranges")["Optimizer.step#SGD.step"] == 2


@unsanitized
@pytest.mark.parametrize("depth", [[], ["--light"]])
def test_what_is_learned_is_what_would_have_been_observed(record, torch_python, depth):
    job = Program(TRAINING, "libcuda_module_stand_in.so", python=torch_python)
    found = origins(record(job.command, *depth, env={**job.env, **STAND_IN}).whole())[1:]

    def step(length):
        shape = f"[[{length}]]"
        return ([([("Scale", shape), ("own::scale", shape)], None, [str(layer)]) for layer in range(10)]
                + [([("own::scale", shape)], ("ScaleBackward", "Scale"), [str(layer)]) for layer in reversed(range(10))])

    truth = step(4) * 250 + step(8) * 2 + step(4) * 28
    assert len(found) == len(truth)
    # The first kernel of the new shape comes unannounced, and the node that its operator makes is not linked.
    assert [index for index, each in enumerate(found) if each[:3] != truth[index]] == [5000, 5019]
    assert all(each[3] for each in found[4200:5000]) and not any(each[3] for each in found[5000:5040])
    # The first of a step has become a doubtful one, and is watched.
    assert not found[-20][3] and all(each[3] for each in found[-15:])


@unsanitized
def test_a_loop_at_another_line_is_learned_in_a_few_steps(record, torch_python):
    job = Program(TRAINING[:TRAINING.index("    for step")] + """\
    library.define("outer(Tensor x) -> Tensor")
    library.impl("outer", lambda x: (run(*shaped), Scale.apply(x))[1], "CompositeImplicitAutograd")
    def step():
        model(torch.ops.own.outer(torch.ones(4, requires_grad=True))).sum().backward()
    for _ in range(200):
        step()
    for _ in range(8):
        step()
    run(*words("sync"))
""", "libcuda_module_stand_in.so", python=torch_python)
    found = origins(record(job.command, "--light", env={**job.env, **STAND_IN}).whole())
    last_of_first_loop, last = found[-9 * 23:-8 * 23], found[-23:]
    assert [each[:3] for each in last] == [each[:3] for each in last_of_first_loop]
    assert all(each[3] for each in last[2:])


@unsanitized
@pytest.mark.parametrize("in_backward", [False, True])
def test_the_light_depth_keeps_ranges_around_and_in_backward_passes(record, torch_python, in_backward):
    job = Program(TRAINING[:TRAINING.index("    for step")] + f"""\
    batch = torch.ones(4, requires_grad=True)
    if {in_backward}:
        batch.register_hook(torch.profiler.record_function("inside")(lambda _: None))
    for step in range(280):
        with torch.profiler.record_function("around"):
            model(batch).sum().backward()
    run(*words("sync"))
""", "libcuda_module_stand_in.so", python=torch_python)
    counts = record(job.command, "--light", env={**job.env, **STAND_IN}).whole().counts("ranges")
    assert (counts["around"], counts.get("inside", 0)) == (280, 280 * in_backward)


@unsanitized
def test_with_no_operators_pytorch_is_left_alone(record):
    recording = record([python_with_torch(), "-c", "import torch; print(torch.ones(2).sum().item())"], "--operators", "none")
    assert (recording.lines, recording.tables["operation"], recording.tables["process"]) == (["2.0"], [], [])


@pytest.fixture
def torch_app(record):
    return lambda text, *flags, **env: record(script("torch_app", text), *flags, env={**STAND_IN, **env}).whole()


def step_of(length):
    shape = f"[[{length}]]"
    return [([("aten::sin", shape)], None, []), ([("aten::cos", shape)], None, []),
            ([("CosBackward0", None)], ("CosBackward0", "aten::cos"), []),
            ([("SinBackward0", None)], ("SinBackward0", "aten::sin"), [])]


def test_the_callbacks_are_off_once_all_is_known(torch_app):
    recording = torch_app("import start train:1100 observed train:500 observed sync")
    before, after = recording.lines
    assert before == after
    assert [each[:3] for each in origins(recording)][4:] == step_of(100) * 1599


def test_equal_kernels_of_one_operator_are_learned_with_copies_between_them(torch_app):
    before, after = torch_app("import start convolve:650 observed convolve:20 observed sync").lines
    assert before == after


def test_shapes_that_no_grid_shows_are_observed_for_as_long_as_they_vary(torch_app):
    found = origins(torch_app("import start train-growing:1500 sync"))
    assert [each[:3] for each in found][4:] == [each for length in range(2, 1501) for each in step_of(length)]


def test_threads_learn_side_by_side(torch_app):
    found = origins(torch_app("import start train:1 threads:8{ train:300 } sync"))[4:]
    assert len(found) == 8 * 300 * 4
    right = Counter(each[:3] in step_of(100) for each in found)
    assert right[False] <= len(found) / 100 and any(each[3] for each in found)


def test_the_callbacks_go_off_in_a_pause_and_for_a_thread_that_launches_nothing(torch_app):
    assert int(torch_app("import start train:1 host-operators:80000 observed sync").lines[0]) < 51000
    assert int(torch_app("import start train:1 sync pause train:100 observed").lines[0]) < 10


def test_a_program_that_links_pytorch_is_observed_too(torch_app):
    assert origins(torch_app("start train:1 sleep:500 train:2 sync"))[-1][:3] == step_of(100)[-1]


@pytest.mark.parametrize("moved", ["record", "list", "tags", "tensor"])
def test_a_layout_that_fails_the_check_gets_a_notice_and_keeps_its_names(torch_app, moved):
    recording = torch_app("import start train:2 sync", STAND_IN_TORCH=moved)
    assert "failed the check of its layout" in recording.stderr and len(recording.report["notices"]) == 1
    assert [each[0] for each in origins(recording)][4:] == [[(name, None)] for name in
                                                            ("aten::sin", "aten::cos", "CosBackward0", "SinBackward0")]
