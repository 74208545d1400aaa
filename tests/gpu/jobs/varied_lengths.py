"""A small BERT whose batches keep one of five lengths for a while. 120 steps, and each one's loss to the bit."""
import random

import torch
from transformers import BertConfig, BertForMaskedLM

torch.manual_seed(0)
random.seed(0)
torch.use_deterministic_algorithms(True)
config = BertConfig(hidden_size=256, num_hidden_layers=3, num_attention_heads=4, intermediate_size=1024)
config._attn_implementation = "eager"
model = BertForMaskedLM(config).cuda()
optimizer = torch.optim.AdamW(model.parameters())
length = 96
for step in range(120):
    if step > 20 and random.random() < 0.15:
        length = random.choice([96, 97, 128, 200, 256])
    tokens = torch.randint(30000, (16, length)).cuda()
    loss = model(input_ids=tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(loss.item().hex())
