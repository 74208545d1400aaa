"""A GPU-bound job. For each line of its input it multiplies matrices for about a second, and prints how long that took."""
import sys
import time

import torch


def main() -> None:
    matrix = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    for _ in sys.stdin:
        begin = time.perf_counter()
        for _ in range(600):
            matrix @ matrix
        torch.cuda.synchronize()
        print(time.perf_counter() - begin, flush=True)


if __name__ == "__main__":
    main()
