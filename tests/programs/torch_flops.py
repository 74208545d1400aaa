"""Small models of many kinds. `count` prints their FLOPs and leaves torch.profiler's trace of each, and `run` trains them."""
import json
import sys

import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode


class Case(nn.Module):
    def __init__(self, layer, *shapes, autocast=False, learns_inputs=True):
        super().__init__()
        self.layer, self.autocast = layer, autocast
        self.inputs = [torch.randn(shape, requires_grad=learns_inputs) for shape in shapes]

    def forward(self):
        with torch.autocast("cpu", enabled=self.autocast):
            return self.layer(*self.inputs).float().sum()


def both_precisions(a, b):
    with torch.autocast("cpu"):
        narrow = torch.bmm(a, b)
    return narrow + torch.bmm(a, b)


def unfused_attention(*inputs):
    with sdpa_kernel(SDPBackend.MATH):
        return functional.scaled_dot_product_attention(*inputs)


def frozen(layer):
    return layer.requires_grad_(False)


class Zoo(nn.ModuleDict):
    def forward(self):
        return sum(case() for case in self.values())


ATTENTION = (2, 4, 12, 16), (2, 4, 20, 16), (2, 4, 20, 16)
zoo = Zoo({
    "mlp": Case(nn.Sequential(nn.Linear(24, 40), nn.ReLU(), nn.Linear(40, 8, bias=False)), (3, 5, 24), learns_inputs=False),
    "autocast": Case(nn.Sequential(nn.Conv2d(3, 8, 3), nn.Linear(10, 6)), (2, 3, 12, 12), autocast=True),
    "both_precisions": Case(both_precisions, (3, 5, 7), (3, 7, 9)),
    "baddbmm": Case(torch.baddbmm, (3, 5, 9), (3, 5, 7), (3, 7, 9)),
    "einsum": Case(lambda a, b: torch.einsum("bhqd,bhkd->bhqk", a, b), *ATTENTION[:2]),
    "conv1d": Case(nn.Conv1d(4, 6, 5, stride=2, padding=1), (3, 4, 33)),
    "conv2d": Case(nn.Conv2d(4, 6, (3, 5), stride=(2, 1), padding=(1, 0), dilation=(1, 2)), (3, 4, 17, 21),
                   learns_inputs=False),
    "conv2d_of_one": Case(nn.Conv2d(4, 6, 3, padding="same"), (4, 9, 9)),
    "conv3d": Case(nn.Conv3d(2, 4, 3), (1, 2, 5, 6, 7)),
    "transposed": Case(nn.ConvTranspose2d(4, 6, 3, stride=2, output_padding=1), (2, 4, 7, 9)),
    "dilated_double": Case(lambda x, w: functional.conv2d(x.double(), w.double(), dilation=2), (2, 3, 9, 9), (4, 3, 3, 3)),
    # FlopCounterMode's figure for the gradient of a grouped weight is too high.
    "grouped": Case(frozen(nn.Conv2d(8, 12, 3, groups=4)), (2, 8, 10, 10)),
    "grouped_double": Case(lambda x, w=torch.randn(4, 2, 3, 3).double(): functional.conv2d(x.double(), w, groups=2),
                           (2, 4, 9, 9)),
    "depthwise": Case(frozen(nn.Conv2d(8, 8, 3, groups=8, padding=1)), (2, 8, 10, 10)),
    "unfused_attention": Case(unfused_attention, *ATTENTION),
    "attention": Case(functional.scaled_dot_product_attention, *ATTENTION),
})


def count():
    flops = {}
    for name, case in zoo.items():
        with FlopCounterMode(display=False) as counter:
            case().backward()
        flops[name] = counter.get_total_flops()
        with torch.profiler.profile(record_shapes=True) as profile:
            case().backward()
        profile.export_chrome_trace(f"{name}.json")
    # It has no formula for the CPU's fused attention. Backward, that works the scores out once more.
    flops["attention"] = flops["unfused_attention"] * 7 // 6
    print(json.dumps(flops))


def run():
    optimizer = torch.optim.SGD(zoo.parameters(), lr=1e-6)
    for _ in range(4):
        optimizer.zero_grad()
        zoo().backward()
        optimizer.step()


torch.set_num_threads(1)
{"count": count, "run": run}[sys.argv[1]]()
