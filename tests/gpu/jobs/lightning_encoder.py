"""PyTorch's own transformer, of 4 layers in float32, under Lightning. 20 steps."""
import lightning
import torch


class Encoder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.embed = torch.nn.Embedding(8192, 768)
        self.layers = torch.nn.TransformerEncoder(torch.nn.TransformerEncoderLayer(768, 12, 3072, batch_first=True), 4)
        self.head = torch.nn.Linear(768, 8192)

    def forward(self, tokens):
        return self.head(self.layers(self.embed(tokens)))

    def training_step(self, tokens, index):
        return torch.nn.functional.cross_entropy(self(tokens).flatten(0, 1), tokens.flatten())

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


model = Encoder()
trainer = lightning.Trainer(max_steps=20, accelerator="cuda", devices=1, barebones=True)
trainer.fit(model, torch.utils.data.DataLoader(torch.randint(8192, (16384, 512)), batch_size=32))
