"""A U-Net of three levels that segments images, under autocast. 20 steps."""
import torch
from torch import nn


def block(inputs, outputs):
    return nn.Sequential(*(layer for width in (inputs, outputs) for layer in (
        nn.Conv2d(width, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))))


class Level(nn.Module):
    def __init__(self, inputs, width, depth):
        super().__init__()
        self.down, self.up = block(inputs, width), block(2 * width, width)
        self.below = nn.Sequential(nn.MaxPool2d(2), Level(width, 2 * width, depth - 1) if depth else block(width, 2 * width),
                                   nn.ConvTranspose2d(2 * width, width, 2, 2))

    def forward(self, x):
        x = self.down(x)
        return self.up(torch.cat([x, self.below(x)], 1))


model = nn.Sequential(Level(3, 64, 1), nn.Conv2d(64, 8, 1)).cuda()
optimizer = torch.optim.SGD(model.parameters(), 0.01)
images, masks = torch.randn(16, 3, 256, 256, device="cuda"), torch.randint(8, (16, 256, 256), device="cuda")
for step in range(20):
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.bfloat16):
        loss = nn.functional.cross_entropy(model(images), masks)
    loss.backward()
    optimizer.step()
torch.cuda.synchronize()
