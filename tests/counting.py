"""What the tests of counters share."""
import json
from collections import defaultdict

from harness import BUILD, PROGRAMS, ROOT, gputap

FIXTURES = ROOT / "tests/fixtures/counters"
NINE = {"SQ_WAVES": 1, "SQ_INSTS": 25, "SQ_INSTS_VALU": 26, "SQ_INSTS_VMEM_WR": 53, "SQ_INSTS_VMEM_RD": 54,
        "SQ_INSTS_SALU": 56, "SQ_INSTS_SMEM": 57, "SQ_INSTS_FLAT": 58, "SQ_INSTS_LDS": 60}
CUDA_STAND_IN = {"LD_LIBRARY_PATH": f"{PROGRAMS}/driver:{PROGRAMS}/cupti"}
# The tool of that build is not instrumented, and opens a libcupti that is.
if BUILD.name.endswith("tsan"):
    CUDA_STAND_IN["LD_PRELOAD"] = "libtsan.so.2"


def by_dispatch(recording):
    """Each counted dispatch's values, by its id."""
    values = defaultdict(dict)
    for row in recording.tables["counter"]:
        assert row["name"] not in values[row["dispatch"]]
        values[row["dispatch"]][row["name"]] = row["value"]
    return dict(values)


def waves_of(dispatch, wave_size=64):
    size = dispatch["workgroup_x"] * dispatch["workgroup_y"] * dispatch["workgroup_z"]
    return dispatch["grid_x"] * dispatch["grid_y"] * dispatch["grid_z"] // size * -(-size // wave_size)


def kernel(recording, name):
    found, = (each for each in recording.report["kernels"] if name in each["name"])
    return found


def listed(architecture, *arguments, **env):
    done = gputap("counters", "--json", "--arch", architecture, *arguments, env=env)
    assert done.returncode == 0, done.stderr
    return {counter["name"]: counter for counter in json.loads(done.stdout)["architectures"][0]["counters"]}
