"""A T5 of 2 and 2 layers under torch.compile. 30 steps. usage: this [eager]"""
import sys

import torch
from transformers import T5Config, T5ForConditionalGeneration

torch.manual_seed(0)
with torch.device("cuda"):
    model = T5ForConditionalGeneration(T5Config(num_layers=2, decoder_start_token_id=0, use_cache=False))
    source, target = torch.randint(32000, (64, 256)), torch.randint(32000, (64, 128))
optimizer = torch.optim.AdamW(model.parameters())
if "eager" not in sys.argv:
    model = torch.compile(model)
for step in range(30):
    loss = model(input_ids=source, labels=target).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
print(loss.item())
