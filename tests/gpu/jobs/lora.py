"""LoRA, by peft, on a GPT-2 of 6 layers in bf16. 20 steps."""
import peft
import torch
from transformers import GPT2Config, GPT2LMHeadModel

config = GPT2Config(n_layer=6, vocab_size=50257, attn_implementation="eager", use_cache=False)
with torch.device("cuda"):
    model = GPT2LMHeadModel(config).bfloat16()
    tokens = torch.randint(50000, (8, 1024))
model = peft.get_peft_model(model, peft.LoraConfig(r=16, target_modules=["c_attn"], fan_in_fan_out=True))
optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])
for step in range(20):
    loss = model(input_ids=tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
print(loss.item())
