"""The host is far ahead of the GPU, so launching faster would gain nothing. The gaps between tiny kernels are the GPU's own."""
import torch

big = torch.randn(8192, 8192, device="cuda")
small = torch.randn(64, device="cuda")
for step in range(20):
    big @ big
    for _ in range(900):
        small.add_(1)
torch.cuda.synchronize()
