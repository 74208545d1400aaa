"""The jobs of `./dev bench advice`, and for each the remedies that could be tried, as edits to its source."""
from dataclasses import dataclass
from typing import Sequence

from harness import ROOT

Edits = Sequence[tuple[str, str]]
NARROW = "slow_precision no_mixed_precision"


@dataclass(frozen=True)
class Remedy:
    # Those of the findings that may advise it.
    kinds: str
    # The report's remedy must hold these words to be this one.
    says: str
    edits: Edits
    compiles: bool = False


@dataclass(frozen=True)
class Job:
    file: str
    # What it is written with. A remedy may name no other framework.
    uses: str
    # These put in step_clock's calls.
    clock: Edits
    remedies: dict[str, Remedy]
    gibibytes: float = 3
    arguments: Sequence[str] = ()
    mode: str = "mean"
    warm_up: int = 3
    # Its wait for its turn must lie outside the steady steps, which begin with the first usual one.
    recorded_warm_up: int = 1
    least_steps: int = 3
    # Remedies that following the report is likely to reach, and whether recorded. They only start early.
    likely: Sequence[tuple[str, bool]] = ()

    def source(self, remedies: Sequence[str]) -> str:
        text = (ROOT / "tests/gpu" / self.file).read_text()
        for old, new in [*self.clock, *(edit for name in remedies for edit in self.remedies[name].edits)]:
            if old not in text:
                raise ValueError(f"{self.file} has no {old!r}")
            text = text.replace(old, new)
        return "from step_clock import steps, tick" + text[text.index("\n"):]


def loop(count: int) -> Edits:
    return [(f"in range({count}):", "in steps():")]


def before(line: str, added: str) -> Edits:
    return [(line, f"{added}\n{line}")]


def tf32(says: str = 'torch.set_float32_matmul_precision("high")') -> Remedy:
    return Remedy("slow_precision", says, [("\nimport torch\n", f"\nimport torch\n{says}\n")])


def autocast(line: str) -> Remedy:
    return Remedy(NARROW, "torch.autocast", [(line, f'with torch.autocast("cuda", torch.bfloat16): {line}')])


def compiled(edits: Edits = before("for step in", "model = torch.compile(model)"), says: str = "torch.compile") -> Remedy:
    return Remedy("unfused_kernels", says, edits, compiles=True)


def graphs(edits: Edits = before("for step in", 'model = torch.compile(model, mode="reduce-overhead")')) -> Remedy:
    return Remedy("small_kernels", "reduce-overhead", edits, compiles=True)


def channels_last(line: str, *names: str) -> Remedy:
    moves = "; ".join(f"{name} = {name}.to(memory_format=torch.channels_last)" for name in names)
    return Remedy("layout_conversion", "memory_format=torch.channels_last", before(line, moves))


def flag(kind: str, says: str, word: str) -> Remedy:
    """For a job that has it as an argument."""
    return Remedy(kind, says, [("\nimport sys", f"\nimport sys; sys.argv.append('{word}')")], compiles=word == "compile")


def fault(name: str, clock: Edits, own: dict[str, Remedy]) -> Job:
    return Job("faulty_jobs.py", "torch", clock, {**own, "tf32": tf32()}, arguments=[name])


SDPA = Remedy("unfused_attention", 'attn_implementation="sdpa"', [('"eager"', '"sdpa"')])
FUSED = Remedy("unfused_optimizer", "fused=True", [("parameters())", "parameters(), fused=True)")])
TICK = "lambda *_, **__: tick()"
FAULT_LOOP = [("in range(STEPS):", "in steps():")]
LIGHTNING_LOOP = [("max_steps=20", "max_steps=9999"), ("    def configure_optimizers", """\
    def on_train_batch_start(self, *_):
        tick()

    def configure_optimizers""")]
LIGHTNING_COMPILED = compiled(before("trainer = ", "model = torch.compile(model)"))

# With the kind of their first finding.
FAILING_JOBS = {"out_of_memory": "out_of_memory", "device_assert": "device_fault"}
JOBS = {
    "llama_trainer": Job(
        "jobs/llama_trainer.py", "torch transformers",
        [("max_steps=12", "max_steps=999"), ("(TrainerCallback):", "(TrainerCallback):\n    on_step_begin = " + TICK)],
        {"tf32": flag("slow_precision", "tf32=True", "tf32"), "bf16": flag(NARROW, "bf16=True", "bf16"),
         "sdpa": flag("unfused_attention", 'attn_implementation="sdpa"', "sdpa"),
         "compile": flag("unfused_kernels", "torch_compile=True", "compile")},
        gibibytes=18, warm_up=2, least_steps=2, likely=[("tf32", True), ("tf32 compile", False)]),
    "resnet": Job(
        "jobs/resnet.py", "torch", [*loop(30), ("if step == 10", "if False")],
        {"channels_last": channels_last("for step in", "model", "images"), "compile": compiled()}, gibibytes=15),
    "uneven_steps": Job(
        "jobs/uneven_steps.py", "torch", [("in range(1, 67):", "in steps(1):")],
        {"tf32": tf32(), "bf16": autocast("loss = model(batch).square().mean()"), "compile": compiled()}, mode="median"),
    "recompiles": Job(
        "jobs/recompiles.py", "torch", loop(60),
        {"dynamic": flag("compilation", "dynamic=True", "dynamic")}, mode="whole", warm_up=0, recorded_warm_up=0,
        least_steps=60),
    "jax_eager": Job("jobs/jax_eager.py", "jax", loop(200), {"jit": flag("small_kernels", "jax.jit", "jit")}, recorded_warm_up=0),
    "generate": Job(
        "jobs/generate.py", "torch transformers",
        [("range(5)", "range(99)"), ("pad_token_id=0", "pad_token_id=0, logits_processor=[lambda _, scores: tick() or scores]")],
        {"static": Remedy("small_kernels", 'cache_implementation="static"',
                          [("do_sample=False", 'do_sample=False, cache_implementation="static"')], compiles=True)},
        mode="median", warm_up=40, recorded_warm_up=40, least_steps=60, likely=[("static", True)]),
    "host_ahead": Job(
        "jobs/host_ahead.py", "torch", loop(20),
        {"tf32": tf32(), "bf16": autocast("big @ big"),
         "batch": Remedy("small_kernels", "one operation", [("range(900)", "range(1)"), ("add_(1)", "add_(900)")])}),
    "item": fault("item", FAULT_LOOP, {"keep": Remedy("synchronization", "on the GPU", [("sum().item()", "sum().detach()")])}),
    "slow_loader": fault(
        "slow_loader", [("STEPS * 8", "9999"), ("train(batch.cuda())", "tick(); train(batch.cuda())")],
        {"workers": Remedy("host_busy", "num_workers=32 and pin_memory=True",
                           [("batch_size=8", "batch_size=8, num_workers=32, pin_memory=True")])}),
    "pageable": fault("pageable", FAULT_LOOP, {"pin": Remedy("pageable_copies", "pin_memory", [
        ("ones(32768, 2048)", "ones(32768, 2048).pin_memory()"), ("images.cuda()", "images.cuda(non_blocking=True)")])}),
    "tiny_kernels": fault("tiny_kernels", loop(6), {
        "batch": Remedy("small_kernels", "one operation", [("for row in batch:", "for row in [batch]:")])}),
    "timm_vit": Job(
        "jobs/vision_transformer.py", "torch", loop(14), {"compile": compiled(), "graphs": graphs()}, 4, arguments=["eager"]),
    "timm_resnet": Job(
        "jobs/timm_resnet.py", "torch", loop(20),
        {"channels_last": channels_last("for step in", "model", "images"), "compile": compiled(),
         "bf16": autocast("loss = torch.nn")}, gibibytes=8),
    "lora": Job(
        "jobs/lora.py", "torch transformers", loop(20),
        {"sdpa": SDPA, "compile": compiled(), "pad": Remedy("misaligned_shapes", "50,304", [("50257", "50304")])}, gibibytes=13),
    "lightning_encoder": Job(
        "jobs/lightning_encoder.py", "torch lightning", LIGHTNING_LOOP,
        {"tf32": tf32(), "compile": LIGHTNING_COMPILED,
         "bf16": Remedy(NARROW, 'precision="bf16-mixed"', [("devices=1", 'devices=1, precision="bf16-mixed"')])},
        gibibytes=8),
    "wide_layers": Job("jobs/wide_layers.py", "torch", loop(20), {"fused": FUSED, "graphs": graphs()}, gibibytes=6),
    "odd_widths": Job(
        "jobs/odd_widths.py", "torch", loop(20),
        {"pad": Remedy("misaligned_shapes", "5,504", [("5461", "5504")]), "compile": compiled()}, gibibytes=4),
    "few_blocks": Job(
        "jobs/few_blocks.py", "", loop(20), {"blocks": Remedy("small_grids", "blocks", [("blocks = 16", "blocks = 1024")])}),
    "t5": Job(
        "jobs/translation.py", "torch transformers", loop(30),
        {"tf32": tf32(), "bf16": autocast("loss = model("), "compile": compiled()}, 11, arguments=["eager"]),
    "gan": Job(
        "jobs/gan.py", "torch", loop(40),
        {"channels_last": channels_last("for step in", "generator", "critic", "real"),
         "bf16": Remedy(NARROW, "torch.autocast", before("for step in", "".join(
             f"{net}.forward = torch.autocast('cuda', torch.bfloat16)({net}.forward)\n" for net in ("generator", "critic")))),
         "compile": compiled(before("for step in", "generator.compile(); critic.compile()"))}, gibibytes=5),
    "lightning_regnet": Job(
        "jobs/lightning_regnet.py", "torch lightning", LIGHTNING_LOOP,
        {"channels_last": channels_last("trainer = ", "model"), "compile": LIGHTNING_COMPILED}, gibibytes=8),
    "lora_trainer": Job(
        "jobs/lora_trainer.py", "torch transformers",
        [("max_steps=20", "max_steps=9999"), ("Trainer, T", "Trainer, TrainerCallback, T"),
         ("dataset=rows", f'dataset=rows, callbacks=[type("Clock", (TrainerCallback,), dict(on_step_begin={TICK}))]')],
        {"sdpa": SDPA, "compile": compiled([("bf16=True", "bf16=True, torch_compile=True")], "torch_compile=True")},
        gibibytes=12),
    "bert": Job(
        "jobs/bert.py", "torch transformers", loop(20),
        {"tf32": tf32(), "bf16": autocast("loss = model("), "sdpa": SDPA, "compile": compiled()}, gibibytes=8),
    "unet": Job(
        "jobs/unet.py", "torch", loop(20),
        {"channels_last": channels_last("for step in", "model", "images"), "compile": compiled()}, gibibytes=5),
    "timm_mixer": Job(
        "jobs/timm_mixer.py", "torch", loop(20),
        {"tf32": tf32(), "bf16": autocast("loss = torch.nn"), "compile": compiled()}, gibibytes=6),
}
