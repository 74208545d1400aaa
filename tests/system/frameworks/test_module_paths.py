"""The names of the modules in a stack, on every Python."""
import pytest
from harness import ROOT, unsanitized
from python_programs import VERSIONS, Program, kernels_of, python_of, stack_of

pytestmark = unsanitized

MODULES = f'''
    sys.path.insert(0, "{ROOT}/tests/stand_ins/python")
    from torch.nn.modules.module import Module
    class Leaf(Module):
        def forward(self):
            run(*words("launch:1"))
    class Loss(Leaf):
        pass
    class Chain(Module):
        def __init__(self, ordered=False, attributes=0, **children):
            super().__init__(ordered)
            for number in range(attributes):
                setattr(self, f"extra{{number}}", number)
            for name, child in children.items():
                setattr(self, name, child)
        def forward(self):
            for child in self._modules.values():
                child()
'''


def paths(record, text, version):
    job = Program(MODULES + text + '\n    run(*words("sync"))\n', python=python_of(version))
    recording = record(job.command, env=job.env).whole()
    return [" ".join(f"{frame['layer']}:{frame['layer_class']}" for frame in stack_of(recording, kernel) if frame["layer"])
            for kernel in kernels_of(recording)]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_module_has_the_path_by_which_its_model_holds_it(record, version):
    """Instances share their dicts' keys up to 30 attributes, and a dict's index widens past 128 and 32,768 slots."""
    found = paths(record, '''
    shared = Leaf()
    wide = Chain(**{str(number): Leaf() for number in range(200)})
    Chain(stem=shared, größe=Chain(ordered=True, inner=Leaf()), many=Chain(attributes=25000, again=shared), wide=wide)()
    ''', version)
    assert found == ["Chain:Chain stem:Leaf", "Chain:Chain größe:Chain größe.inner:Leaf", "Chain:Chain many:Chain stem:Leaf",
                     *(f"Chain:Chain wide:Chain wide.{number}:Leaf" for number in range(200))]


@pytest.mark.parametrize("version", ["3.10", "3.13", "3.14t"])
def test_modules_outside_the_model_and_those_that_come_and_go(record, version):
    assert paths(record, '''
    class Critic(Chain):
        def forward(self):
            Loss()()
            super().forward()
    for _ in range(3):
        Loss()()
    first, second, model, critic = Leaf(), Leaf(), Chain(a=Leaf()), Critic(a=Leaf())
    first(), second(), first(), model(), critic()
    model.added = Leaf()
    model()
    for names in ("ab", "ba", "ab", "ba"):
        del model
        model = Chain(**{name: Leaf() for name in names})
        model()
    ''', version) == ["Loss:Loss"] * 3 + [
        "Leaf:Leaf", "Leaf#2:Leaf", "Leaf:Leaf", "Chain:Chain a:Leaf", "Critic:Critic Critic.(Loss):Loss",
        "Critic:Critic Critic.a:Leaf", "Chain:Chain a:Leaf", "Chain:Chain added:Leaf",
        *(f"Chain:Chain {name}:Leaf" for name in "abbaabba")]
