"""timm's ViT-S under torch.compile, in bf16. 14 steps. usage: this [eager] [graphs]"""
import sys

import timm
import torch

torch.manual_seed(0)
model = timm.create_model("vit_small_patch16_224", depth=4).cuda()
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
if "eager" not in sys.argv:
    model = torch.compile(model, mode="reduce-overhead" if "graphs" in sys.argv else None)
images, labels = torch.randn(128, 3, 224, 224, device="cuda"), torch.randint(1000, (128,), device="cuda")
for step in range(14):
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.bfloat16):
        loss = torch.nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
print(loss.item())
