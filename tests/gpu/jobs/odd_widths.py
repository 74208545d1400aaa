"""Layers of an odd width, in bf16. 20 steps."""
import torch
from torch import nn

hidden = 5461
with torch.device("cuda"):
    model = nn.Sequential(*(nn.Sequential(nn.Linear(2048, hidden), nn.SiLU(), nn.Linear(hidden, 2048)) for _ in range(4)))
    batch = torch.randn(8192, 2048)
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
for step in range(20):
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
print(loss.item())
