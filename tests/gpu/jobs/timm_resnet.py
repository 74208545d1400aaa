"""timm's ResNet-18D in float32. 20 steps."""
import timm
import torch

model = timm.create_model("resnet18d").cuda()
optimizer = torch.optim.AdamW(model.parameters())
images, labels = torch.randn(128, 3, 224, 224, device="cuda"), torch.randint(1000, (128,), device="cuda")
for step in range(20):
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
print(loss.item())
