"""Many weights and a small batch, in bf16, so that the optimizer is much of a step. 20 steps."""
import torch

with torch.device("cuda"):
    model = torch.nn.Sequential(*(torch.nn.Sequential(torch.nn.Linear(4096, 4096), torch.nn.GELU()) for _ in range(12)))
    batch = torch.randn(512, 4096)
optimizer = torch.optim.AdamW(model.parameters())
for step in range(20):
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
print(loss.item())
