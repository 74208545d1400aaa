"""Fine-tunes a BERT of 4 layers for classification, in float32 with plain attention. 20 steps."""
import torch
from transformers import BertConfig, BertForSequenceClassification

model = BertForSequenceClassification(BertConfig(num_hidden_layers=4, attn_implementation="eager")).cuda().train()
optimizer = torch.optim.AdamW(model.parameters())
tokens, labels = torch.randint(30000, (32, 384), device="cuda"), torch.randint(2, (32,), device="cuda")
for step in range(20):
    optimizer.zero_grad()
    loss = model(tokens, labels=labels).loss
    loss.backward()
    optimizer.step()
torch.cuda.synchronize()
