"""Made-up jobs: a host and one device that obey the usual rules, so that each cause of idling has a known size."""
import random

from traces import Model

US, MS = 1000, 1_000_000


class Rank:
    """A launch takes the host 5 us, and its kernel starts as that ends, or after the one before it."""

    def __init__(self, model, process=1, rank=None, device="GPU", driver="1.0"):
        self.model, self.own, self.host = model, {"process": process, "backend": "cuda"}, 1000 * MS
        self.busy_until, self.correlation, self.frames = {}, 0, {}
        model.add("processes", process=process, pid=100 + process, rank=rank)
        model.add("agents", **self.own, agent=0, device=0, kind="gpu", name=device, driver=driver, identity=f"gpu{process}")

    def frame(self, line, file="/home/me/train.py"):
        if (file, line) not in self.frames:
            self.frames[file, line] = len(self.frames) + 1
            self.model.add("frames", process=self.own["process"], id=len(self.frames), file=file, function="main", line=line,
                           kind="python")
        return self.frames[file, line]

    def call(self, name, line, ns=5 * US):
        self.correlation += 1
        self.model.add("calls", **self.own, begin_ns=self.host, end_ns=self.host + ns, thread=1, correlation=self.correlation,
                       name=name, frame=self.frame(line))
        self.host += ns

    def work(self, table, ns, queue=0, not_before=0, **fields):
        begin = max(self.host, self.busy_until.get(queue, 0), not_before)
        self.busy_until[queue] = begin + int(ns)
        self.model.add(table, **self.own, begin_ns=begin, end_ns=begin + int(ns), correlation=self.correlation, agent=0,
                       queue=queue, **fields)

    def launch(self, name, ns, line=10, **where):
        self.call("cudaLaunchKernel", line)
        self.work("kernels", ns, name=name, id=self.correlation, **where)

    def sync(self, line):
        self.call("cudaStreamSynchronize", line, max(self.busy_until.values()) - self.host)

    def sleep(self, ns, line=None):
        if line:
            self.model.add("host_samples", process=self.own["process"], time_ns=self.host + ns // 2, thread=1,
                           frame=self.frame(line))
        self.host += ns

    def steps(self, count, name="step"):
        for number in range(1, count + 1):
            begin = self.host
            yield number
            if name:
                self.model.add("ranges", process=self.own["process"], begin_ns=begin, end_ns=self.host, thread=1,
                               name=name.format(number), kind="nested")


def noisy_run(name, seed, slowdown=0.0, steps=30, gemm=1.0, first_line=10, **device):
    """Steps of 10 ms, each with 3% of noise."""
    rng, model = random.Random(seed), Model()
    rank = Rank(model, **device)
    for _ in rank.steps(steps):
        scale = (1 + slowdown) * rng.gauss(1, 0.03)
        for line, (kernel, ns) in enumerate([("gemm", 6 * MS * gemm), ("softmax", 3 * MS), ("add", 1 * MS)], first_line):
            rank.launch(kernel, ns * scale, line)
        rank.sync(first_line + 5)
    return model.save(name)
