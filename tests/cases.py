"""Small foreign traces, in the shape that each profiler writes, whose right answers are known by construction.

Each case writes into the current folder and returns its path. Its arguments give variants, and `Job` builds others.
"""
import contextlib
import functools
import gzip
import json
from pathlib import Path

MIB = 1 << 20
GEMM = "void tilekit::gemm_f16<128, 64>(tilekit::Params)"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
CASES = {}


def case(function):
    """`function` writes a folder at the path that it is given, or a file whose name adds a suffix to it."""
    @functools.wraps(function)
    def build(*arguments, path=function.__name__, **options):
        path = Path(path)
        function(path, *arguments, **options)
        return path if path.is_dir() else next(path.parent.glob(path.name + ".*"))

    CASES[function.__name__] = build
    return build


class Job:
    """One process with one GPU, as torch.profiler would write it. Times are microseconds.

    `old` gives the categories and the text ids of PyTorch 1.8 and 1.9.
    """

    def __init__(self, rank=None, world=1, old=False, start=7_100_000_000_000):
        self.rank, self.world, self.old = rank, world, old
        self.device = rank or 0
        self.pid = 5200 + self.device
        self.host = self.gpu = 1_620_000_000_000_000 if old else start
        self.correlation = 100
        self.events, self.groups = [], {}

    def span(self, category, name, begin, length, **args):
        tid = str(self.pid) if self.old else self.pid
        self.events.append({"ph": "X", "cat": category, "name": name, "pid": self.pid, "tid": tid,
                            "ts": begin, "dur": length, "args": args})
        return self.events[-1]

    @contextlib.contextmanager
    def range(self, name, category="user_annotation"):
        begin = self.host
        self.host += 1
        yield
        self.host += 1
        self.span("Operator" if self.old else category, name, begin, self.host - begin)

    def call(self, name, length):
        self.correlation += 1
        self.span("Runtime" if self.old else "cuda_runtime", name, self.host, length, correlation=self.correlation)
        self.host += length

    def launch(self, name, length, call=5, operator="aten::mm", **args):
        with self.range(operator, "cpu_op"):
            self.call("cudaLaunchKernel", call)
        begin = max(self.gpu, self.host) + 1
        self.gpu = begin + length
        kernel = self.span("Kernel" if self.old else "kernel", name, begin, length, device=self.device, context=1,
                           stream=7, correlation=self.correlation, grid=[264, 1, 1], block=[256, 1, 1], **args)
        kernel.update(pid=self.device, tid="stream 7" if self.old else 7)
        return kernel

    def synchronize(self):
        self.call("cudaStreamSynchronize", max(self.gpu - self.host, 0) + 2)

    def memory(self, size, **args):
        self.host += 2
        self.events.append({"ph": "i", "s": "t", "name": "[memory]", "pid": self.pid, "tid": self.pid, "ts": self.host,
                            **({} if self.old else {"cat": "cpu_instant_event"}),
                            "args": {"Device Type": 1, "Device Id": self.device, "Bytes": size, **args}})

    def kernels(self):
        return [event for event in self.events if event.get("cat", "").lower() == "kernel"]

    def text(self):
        trace = {"schemaVersion": 1, "deviceProperties": [
            {"id": number, "name": "NVIDIA H100 80GB HBM3", "totalGlobalMem": 85_000_000_000, "computeMajor": 9,
             "computeMinor": 0, "warpSize": 32, "numSms": 132} for number in range(self.world)]}
        if self.rank is not None:
            trace["distributedInfo"] = {"backend": "nccl", "rank": self.rank, "world_size": self.world, "pg_config": [
                {"pg_name": name, "pg_size": len(ranks), "ranks": ranks} for name, ranks in self.groups.items()]}
        if not self.old:
            trace["baseTimeNanoseconds"] = 1_735_000_000_000_000_000
        events = ",\n".join("  " + json.dumps(event) for event in self.events)
        return f'{json.dumps(trace)[:-1]},\n"traceEvents": [\n{events}\n]}}\n'


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_json(path, job):
    return write(Path(path).with_suffix(".json"), job.text())


def write_ranks(path, jobs):
    for job in jobs:
        write(Path(path, f"rank{job.rank}.json"), job.text())
    return Path(path)


def all_reduce(jobs, group, length):
    """It ends on all of them together, `length` after the last has come."""
    ranks = [job.rank for job in jobs]
    args = {"Collective name": "allreduce", "In msg nelems": length * 4096, "Out msg nelems": length * 4096,
            "Group size": len(jobs), "dtype": "Float", "Process Group Name": group, "Process Group Ranks": str(ranks)}
    kernels = [job.launch(ALL_REDUCE, 0, operator="record_param_comms", **args) for job in jobs]
    end = max(kernel["ts"] for kernel in kernels) + length
    for job, kernel in zip(jobs, kernels):
        job.groups[group], job.gpu, kernel["dur"] = ranks, end, end - kernel["ts"]


def steps(jobs, count, first=1):
    for number in range(first, first + count):
        with contextlib.ExitStack() as ranges:
            for job in jobs:
                ranges.enter_context(job.range(f"ProfilerStep#{number}"))
            yield number
            for job in jobs:
                job.synchronize()


def plain_job(rank=None, world=1):
    """Five steps of ten kernels, each 400 us."""
    job = Job(rank, world)
    for _ in steps([job], 5):
        for _ in range(10):
            job.launch(GEMM, 400)
    return job


# Memory

@case
def memory_held_before(path):
    job, held = Job(), 205 * MIB
    for _ in steps([job], 3):
        for sign in (1, -1):
            for block in range(4):
                held += sign * 4 * MIB
                job.memory(sign * 4 * MIB, **{"Addr": 0x7F4000000000 + block * 4 * MIB, "Total Allocated": held,
                                              "Total Reserved": 256 * MIB})
                job.launch(GEMM, 300)
    write_json(path, job)


@case
def memory_no_address(path):
    job = Job(old=True)
    for _ in steps([job], 3):
        for size in (8, 16, 24, 12, -12, -24, -16, -8):
            job.memory(size * MIB)
            job.launch(GEMM, 300)
    write_json(path, job)


# Which kernels communicate

def beside_gemm(path, *names, **args):
    """Ten rounds of a 600 us product, then 200 us of each name."""
    job = Job()
    for _ in steps([job], 10):
        job.launch(GEMM, 600)
        for name in names:
            job.launch(name, 200, **args)
    write_json(path, job)


@case
def name_shmem(path):
    beside_gemm(path, "matmul_shmem(float const*, float const*, float*, int)")


@case
def name_small_reduce(path):
    beside_gemm(path, "void small_reduce<float, 256>(float const*, float*, int)")


@case
def name_deep_ep(path):
    beside_gemm(path, "void deep_ep::intranode::dispatch<8, 768, 8192>(int4*, float*, int*, void**, int)",
                "void deep_ep::intranode::combine<__nv_bfloat16, 8, 768, 4096>(__nv_bfloat16*, float*, void**, int)",
                "void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*, int*, int*, bool*, int)")


@case
def name_says_nothing(path):
    beside_gemm(path, "void meshlink::exchange_tokens<8>(meshlink::Peers)",
                **{"Collective name": "all_to_all", "Group size": 2, "Process Group Name": "0",
                   "Process Group Ranks": "[0, 1]"})


# Ranks

def two_stages(path, lateness):
    """Ranks 0 and 1 reduce large tensors and 2 and 3 small ones, in the same time. Then all four reduce together."""
    jobs = [Job(rank, 4) for rank in range(4)]
    for _ in steps(jobs, 6):
        for _ in range(4):
            for job in jobs:
                job.launch(GEMM, (500, 500 + lateness, 2400 + lateness, 2400 + lateness)[job.rank])
            all_reduce(jobs[:2], "1", 2000)
            all_reduce(jobs[2:], "2", 100)
        for job in jobs:
            job.launch(GEMM, 300 + (lateness if job.rank == 1 else 0))
        all_reduce(jobs, "0", 400)
    write_ranks(path, jobs)


@case
def groups_late_rank(path, lateness=1000):
    two_stages(path, lateness)


@case
def groups_no_late_rank(path):
    two_stages(path, 0)


def data_parallel(cycle=0):
    """Two ranks, and four steps of five products and five reductions.

    Rank 1 comes 700 us late to four reductions of a step, and rank 0 comes 400 us late to the fifth.
    """
    jobs = [Job(rank, 2, start=7_100_000_000_000 + 3_000_000 * cycle) for rank in range(2)]
    for step in steps(jobs, 4, first=2 + 6 * cycle):
        for number in range(5):
            for job, length in zip(jobs, (1400, 1000) if number == 4 else (1000, 1700)):
                job.launch(GEMM, length)
            all_reduce(jobs, "0", 300 + 4 * ((step + number + cycle) % 2))
    return jobs


@case
def ranks_and_merged(path):
    jobs, merged = data_parallel(), Job(world=2)
    write_ranks(path, jobs)
    merged.events = [event for job in jobs for event in job.events]
    write(path / "merged.json", merged.text())


@case
def ranks_two_cycles(path, cycles=2):
    for cycle in range(cycles):
        for job in data_parallel(cycle):
            write(path / f"node7_{job.pid}.{1_742_100_000_000 + 3000 * cycle}.pt.trace.json", job.text())


@case
def ranks_many(path, rounds=600_000):
    """Rounds of 100 us. Rank 1 comes 10 us late to each."""
    path.mkdir(exist_ok=True)
    for rank in range(2):
        head, tail = Job(rank, 2).text().split("[\n\n]")
        with gzip.open(path / f"rank{rank}.json.gz", "wt", compresslevel=1) as file:
            file.write(head + "[")
            for number in range(rounds):
                begin, work = 7_100_000_000_000 + 100 * number, 70 + 10 * rank
                for name, at, length in (("tile_gemm", begin, work), ("ncclDevKernel_Generic", begin + work, 100 - work)):
                    file.write(f'{"," if at > 7_100_000_000_000 else ""}\n{{"ph":"X","cat":"kernel","name":"{name}",'
                               f'"pid":{rank},"tid":7,"ts":{at},"dur":{length}}}')
            file.write("]" + tail)


# Advice

@case
def one_slow_launch(path, slow_step=6, length=90_000):
    job = Job()
    for step in steps([job], 10):
        for number in range(8):
            job.launch(GEMM, 2000, call=length if (step, number) == (slow_step, 0) else 5)
    write_json(path, job)


@case
def one_pause(path, slow_step=12, length=400_000):
    job = Job()
    for step in steps([job], 20):
        job.host += length if step == slow_step else 0
        for _ in range(10):
            job.launch(GEMM, 1000)
    write_json(path, job)


@case
def idle_no_calls(path):
    job = Job()
    for number in range(40):
        job.launch(GEMM, 500)
        job.host += 20_000 + 1000 * (number * 7 % 11)
    job.events = job.kernels()
    write_json(path, job)


@case
def idle_server(path):
    job = Job()
    for wait in (1_900_000, 400_000, 3_100_000, 800_000):
        for _ in range(12):
            job.launch(GEMM, 900)
        job.synchronize()
        job.span("python_function", "selectors.py(451): select", job.host + 5, wait - 10)
        job.host += wait
    write_json(path, job)


# Steps

def transformer(job):
    job.launch("void tilekit::embed<half>(long const*, half*)", 80)
    for _ in range(12):
        for name, length in (("tilekit::layer_norm", 40), (GEMM, 300), ("tilekit::attend", 200), ("tilekit::gelu", 60)):
            job.launch(name, length)
    job.launch("void tilekit::pick_token<float>(float const*, long*)", 120)


@case
def steps_one_step(path):
    job = Job()
    for _ in steps([job], 1, first=3):
        transformer(job)
    write_json(path, job)


@case
def steps_layers(path):
    job = Job()
    for _ in range(3):
        transformer(job)
        job.synchronize()
    write_json(path, job)


def steps_as_operators(path, job):
    for number in range(5, 9):
        with job.range(f"ProfilerStep#{number}", "cpu_op"):
            transformer(job)
            job.synchronize()
    write_json(path, job)


@case
def steps_old_operator(path):
    steps_as_operators(path, Job(old=True))


@case
def steps_old_cpu_op(path):
    steps_as_operators(path, Job())


@case
def steps_batchnorm(path):
    job = Job()
    for _ in range(8):
        job.launch("tilekit::to_channels_last", 90)
        for layer in range(9):
            job.launch("tilekit::conv3x3", 350)
            with job.range(f"BatchNorm2d_{layer}"):
                job.launch("void tilekit::batch_norm_forward<float>(float const*, float*)", 70)
            job.launch("tilekit::relu", 30)
        job.launch("tilekit::sgd_update", 150)
        job.synchronize()
    write_json(path, job)


@case
def steps_norm_kernels(path):
    """One pass through a network whose convolutions all differ, each followed by the same normalisation."""
    job = Job()
    for layer in range(20):
        job.launch(f"tilekit::conv_{64 << layer // 5}_{'abcde'[layer % 5]}", 200 + 25 * layer)
        job.launch("void tilekit::batch_norm_forward<float>(float const*, float*)", 70)
        job.launch("tilekit::relu", 30)
    write_json(path, job)


# Faults that profilers leave in their files

def with_bad_kernel(number=23, **fields):
    job = plain_job()
    job.kernels()[number].update(fields)
    return job


@case
def duration_days(path):
    write_json(path, with_bad_kernel(dur=3 * 86_400_000_000))


@case
def duration_past_next(path):
    """It is short enough to be believed, but 26 later kernels of its stream run meanwhile."""
    write_json(path, with_bad_kernel(dur=3_200_000))


@case
def duration_from_zero(path):
    write_json(path, with_bad_kernel(ts=0, dur=7_100_000_010_000))


@case
def duration_wrapped(path):
    """An end 40 us before the start, subtracted as unsigned nanoseconds."""
    write_json(path, with_bad_kernel(dur=(2**64 - 40_000) // 1000))


@case
def folder_one_bad_event(path):
    for rank in range(4):
        text = plain_job(rank, 4).text()
        if rank == 2:
            text = text.replace('"context": 1,', '"context": 1, "Process Group Description": ,', 1)
        write(path / f"rank{rank}.json", text)


@case
def json_inner_quotes(path):
    job = plain_job()
    job.events.insert(40, {**job.events[0], "cat": "python_function", "name": "NAME", "args": {"Python id": 9}})
    write(path.with_suffix(".json"), job.text().replace("NAME", 'mode = pick("fast", "exact")(1): <module>'))


@case
def json_backslashes(path):
    job = plain_job()
    job.events.insert(40, {**job.events[0], "cat": "python_function", "name": "NAME", "args": {"Python id": 9}})
    write(path.with_suffix(".json"), job.text().replace("NAME", r"models\detector\head.py(31): forward"))


@case
def json_bare_inf(path):
    job = plain_job()
    copy = job.span("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", job.gpu, 0, device=0, stream=7, bytes=64,
                    **{"memory bandwidth (GB/s)": "RATE"})
    copy.update(pid=0, tid=7)
    write(path.with_suffix(".json"), job.text().replace('"RATE"', "inf"))


@case
def csv_point(path):
    """Times in milliseconds, as a script might leave them."""
    write(path.with_suffix(".csv"), "Dispatch_ID,GPU_ID,Kernel_Name,Start_Timestamp,End_Timestamp\n"
          "0,1,blur_rows,1.234,2.468\n1,1,blur_rows,3.125,4.359\n")


# rocprof

SMOOTH = "smooth(float*, float const*, int)"


@case
def compute_workload(path):
    """rocprof-compute ran a program of three kernels once for each file, and joined the counters in pmc_perf.csv."""
    passes = {"timestamps": {}, "SQ_LEVEL_WAVES": {"SQ_WAVES": 4096, "SQ_LEVEL_WAVES": 0},
              "SQ_IFETCH_LEVEL": {"SQ_WAVES": 4096, "SQ_IFETCH": 20480}, "SQ_INST_LEVEL_LDS": {"SQ_INSTS_LDS": 512},
              "SQ_INST_LEVEL_SMEM": {"SQ_INSTS_SMEM": 8192}, "SQ_INST_LEVEL_VMEM": {"SQ_INSTS_VMEM": 12288}}
    passes["pmc_perf"] = {name: value for counters in passes.values() for name, value in counters.items()}
    for run, (name, counters) in enumerate(passes.items()):
        rows = ["Dispatch_ID,GPU_ID,Queue_ID,PID,TID,Grid_Size,Workgroup_Size,Kernel_Name,Start_Timestamp,End_Timestamp"
                + "".join("," + counter for counter in counters)]
        for number in range(3):
            begin = 640_000_000_000_000 + 50_000 * number
            rows.append(f'{number},2,1,{8100 + run},{8100 + run},262144,256,"{SMOOTH} (.kd)",{begin},{begin + 20_000}'
                        + "".join(f",{value}.0" for value in counters.values()))
        write(path / f"{name}.csv", "\n".join(rows) + "\n")
    write(path / "pmc_dispatch_info.csv", "Dispatch_ID,Kernel_Name,GPU_ID\n"
          + "".join(f'{number},"{SMOOTH} (.kd)",2\n' for number in range(3)))
    write(path / "sysinfo.csv", "workload_name,command,gpu_model,gpu_arch\nsmooth,./smooth,MI300X_A1,gfx942\n")


@case
def compute_mean_times(path):
    """Later releases give each kernel the mean of the passes' times."""
    write(path / "pmc_perf.csv",
          "Dispatch_ID,GPU_ID,Grid_Size,Workgroup_Size,Kernel_Name,SQ_WAVES,Start_Timestamp,End_Timestamp\n"
          + "".join(f'{number},0,262144,256,"{SMOOTH}",4096.0,{begin}.5,{begin + 20_000}.5\n'
                    for number, begin in enumerate(range(640_000_000_000_000, 640_000_000_150_000, 50_000))))
    write(path / "sysinfo.csv", "workload_name,command,gpu_model,gpu_arch\nsmooth,./smooth,MI350,gfx950\n")


@case
def compute_row_per_counter(path):
    """With rocpd as its source it writes a row for each counter, with the times of the pass that read it."""
    rows = ["GPU_ID,Dispatch_ID,Grid_Size,Workgroup_Size,Kernel_Name,Start_Timestamp,End_Timestamp,Kernel_ID,"
            "Counter_Name,Counter_Value"]
    for run, counters in enumerate(({"SQ_WAVES": 4096, "GRBM_COUNT": 36000}, {"SQ_INSTS_LDS": 512}, {"SQ_INSTS_VMEM": 12288})):
        for number in range(3):
            begin = 640_000_000_000_000 + 2_000_000_000 * run + 50_000 * number
            rows += [f'0,{number},262144,256,"{SMOOTH}",{begin},{begin + 20_000},0,{name},{value}.0'
                     for name, value in counters.items()]
    write(path / "pmc_perf.csv", "\n".join(rows) + "\n")
    write(path / "sysinfo.csv", "workload_name,command,gpu_model,gpu_arch\nsmooth,./smooth,MI300X_A1,gfx942\n")


def v1_json(pid_is_lane, marker):
    events = [{}] + [{"args": {"name": name}, "ph": "M", "pid": lane, "name": "process_name"}
                     for lane, name in ((0, "Markers and Ranges"), (2, "CPU HIP API"), (1, "COPY"), (6, "GPU0"))]

    def add(lane, name, begin, length, **args):
        begin += 510_000_000_000
        events.append({"ph": "X", "name": name, "pid": str(lane), "tid": "7300" if lane in (0, 2) else "0",
                       "ts": str(begin), "dur": str(length), "args": {
                           "BeginNs": str(begin * 1000), "EndNs": str((begin + length) * 1000), **args, "Name": name,
                           "pid": str(lane if pid_is_lane else 7300), "tid": "7300", "DurationNs": str(length * 1000)}})

    add(0, "MARKER", 0, 2000)
    add(2, "hipMemcpy", 10, 90)
    add(1, "CopyHostToDevice", 20, 70, **{"dev-id": "0", "queue-id": "0"})
    for number in range(4):
        add(2, "hipLaunchKernel", 200 + 400 * number, 10)
        add(6, SMOOTH, 220 + 400 * number, 300, **{"dev-id": "0", "queue-id": "0"})
    return ('{ "traceEvents":[' + "\n,".join(map(json.dumps, events)) + "\n]}\n").replace("MARKER", marker)


@case
def v1_lanes(path):
    write(path.with_suffix(".json"), v1_json(True, "solve"))


@case
def v1_inner_quotes(path):
    write(path.with_suffix(".json"), v1_json(False, 'load "mesh.bin"'))


@case
def v3_csv_inner_quotes(path):
    write(path / "7300_marker_api_trace.csv",
          '"Domain","Function","Process_Id","Thread_Id","Correlation_Id","Start_Timestamp","End_Timestamp"\n'
          '"MARKER_CORE_API","load "mesh.bin", "part 2"",7300,7300,1,510000000000000,510000002000000\n')
    write(path / "7300_kernel_trace.csv",
          '"Kind","Agent_Id","Queue_Id","Kernel_Name","Correlation_Id","Start_Timestamp","End_Timestamp"\n'
          f'"KERNEL_DISPATCH",2,1,"{SMOOTH}",2,510000000220000,510000000520000\n')


# Input files of rocprofv3

@case
def v3_inputs(path):
    def job(name, **keys):
        write(path / f"{name}.json", json.dumps({"jobs": [keys]}, indent=2) + "\n")

    job("formats", kernel_trace=True, output_format=["csv", "json"])
    job("log_level", kernel_trace=True, log_level="env")
    job("list_metrics", list_metrics=True)
    write(path / "switched_off.yaml", "jobs:\n  - kernel_trace: True\n    kernel_rename: False\n"
          "    hsa_amd_trace: False\n    hip_compiler_trace: False\n")
    write(path / "summary.yaml", "jobs:\n  - kernel_trace: True\n    summary: True\n    summary_per_domain: True\n"
          "    summary_output_file: totals\n")
    write(path / "device.txt", "pmc: GRBM_COUNT SQ_WAVES:device=0\n")


# Formats

@case
def autograd_legacy(path):
    """What torch.autograd.profiler wrote before Kineto: each operator once for the host and once for the device."""
    events = []
    for number in range(6):
        begin, common = 100 + 500 * number, {"name": "addmm", "args": {}}
        events += [{**common, "ph": "X", "ts": begin, "dur": 40.5, "tid": 1, "pid": "CPU functions"},
                   {**common, "ph": "s", "ts": begin, "tid": 1, "pid": "CPU functions", "id": number, "cat": "cpu_to_cuda"},
                   {**common, "ph": "f", "ts": begin + 20, "tid": 0, "pid": "CUDA functions", "id": number, "cat": "cpu_to_cuda"},
                   {**common, "ph": "X", "ts": begin + 20, "dur": 250.25, "tid": 0, "pid": "CUDA functions"}]
    write(path.with_suffix(".json"), json.dumps(events))


@case
def xla_trace(path):
    """What JAX and TensorFlow write beside an xplane.pb: no categories, and a device known by its process's name."""
    events = [{"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "/device:GPU:0"}},
              {"ph": "M", "pid": 1, "tid": 13, "name": "thread_name", "args": {"name": "Stream #13(Compute)"}},
              {"ph": "M", "pid": 701, "name": "process_name", "args": {"name": "/host:CPU"}}]
    for number in range(5):
        begin, args = 900 + 400 * number, {"correlation_id": str(number + 1)}
        events += [{"ph": "X", "pid": 701, "tid": 88, "ts": begin, "dur": 9.5, "name": "loop_add_fusion", "args": args},
                   {"ph": "X", "pid": 1, "tid": 13, "ts": begin + 15, "dur": 120.5, "name": "loop_add_fusion",
                    "args": {**args, "hlo_module": "jit_blend", "kernel_details": "regs:16 grid:512,1,1 block:128,1,1"}}]
    trace = {"displayTimeUnit": "ns", "metadata": {"highres-ticks": True}, "traceEvents": events + [{}]}
    path.with_suffix(".trace.json.gz").write_bytes(gzip.compress(json.dumps(trace).encode(), mtime=0))


@case
def nsys_gpu_trace(path):
    """`nsys stats --report cuda_gpu_trace --format csv`."""
    rows = ["Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,StcSMem (MB),DymSMem (MB),Bytes (MB),"
            "Throughput (MB/s),SrcMemKd,DstMemKd,Device,Ctx,GreenCtx,Strm,Name",
            "410000000,200000,120,,,,,,,,,,4.000,20000.000,Pinned,Device,NVIDIA L4 (0),1,,7,[CUDA memcpy Host-to-Device]"]
    rows += [f'{410_300_000 + 100_000 * number},75000,{121 + number},1024,1,1,256,1,1,16,0.000,0.000,,,,,NVIDIA L4 (0),1,,7,'
             f'"{SMOOTH}"' for number in range(4)]
    write(path.with_suffix(".csv"), "\n".join(rows) + "\n")
