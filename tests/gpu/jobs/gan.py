"""A DCGAN, whose two models and optimizers take turns. 40 steps."""
import torch
from torch import nn

torch.manual_seed(0)
widths = [512, 256, 128, 64]
generator = nn.Sequential(nn.ConvTranspose2d(100, 512, 4), *(
    nn.Sequential(nn.BatchNorm2d(a), nn.ReLU(), nn.ConvTranspose2d(a, b, 4, 2, 1)) for a, b in zip(widths, widths[1:] + [3])))
critic = nn.Sequential(*(nn.Sequential(nn.Conv2d(a, b, 4, 2, 1), nn.LeakyReLU(0.2))
                         for a, b in zip([3] + widths[:0:-1], widths[::-1])), nn.Conv2d(512, 1, 4))
optimizers = [torch.optim.Adam(model.cuda().parameters(), 2e-4) for model in (critic, generator)]
real = torch.randn(512, 3, 64, 64, device="cuda")
for step in range(40):
    fake = generator(torch.randn(512, 100, 1, 1, device="cuda"))
    optimizers[0].zero_grad()
    (nn.functional.softplus(-critic(real)).mean() + nn.functional.softplus(critic(fake.detach())).mean()).backward()
    optimizers[0].step()
    optimizers[1].zero_grad()
    nn.functional.softplus(-critic(fake)).mean().backward()
    optimizers[1].step()
torch.cuda.synchronize()
