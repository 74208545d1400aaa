"""timm's RegNetX-200MF under Lightning, in mixed precision. 20 steps."""
import lightning
import timm
import torch


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = timm.create_model("regnetx_002")
        self.register_buffer("images", torch.randn(512, 3, 224, 224))

    def training_step(self, labels, index):
        return torch.nn.functional.cross_entropy(self.net(self.images), labels)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01, momentum=0.9)


model = Classifier()
trainer = lightning.Trainer(max_steps=20, accelerator="cuda", devices=1, precision="bf16-mixed", barebones=True)
trainer.fit(model, torch.utils.data.DataLoader(torch.randint(1000, (1 << 17,)), batch_size=512))
