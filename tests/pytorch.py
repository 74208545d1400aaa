"""The oldest and the newest PyTorch that gputap knows, built for the CPU."""
import pytest
from harness import ROOT

VERSIONS = ["2.4", "2.14"]


def python_with_torch(version=VERSIONS[-1]):
    path = ROOT / f"build-pytorch/{version}/bin/python"
    if not path.exists():
        pytest.skip(f"there is no PyTorch {version}; ./dev pytorch fetches it")
    return path
