"""timm's MLP-Mixer with 4 blocks, in float32. 20 steps."""
import timm
import torch

model = timm.models.MlpMixer(num_blocks=4, embed_dim=768).cuda()
optimizer = torch.optim.AdamW(model.parameters())
images, labels = torch.randn(96, 3, 224, 224, device="cuda"), torch.randint(1000, (96,), device="cuda")
for step in range(20):
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
torch.cuda.synchronize()
