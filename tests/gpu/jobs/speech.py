"""A Whisper of 4 and 4 layers, with checkpointing and clipping, in bf16. 14 steps."""
import torch
from transformers import WhisperConfig, WhisperForConditionalGeneration

torch.manual_seed(0)
with torch.device("cuda"):
    model = WhisperForConditionalGeneration(WhisperConfig(use_cache=False))
    features, labels = torch.randn(16, 80, 3000), torch.randint(50000, (16, 96))
model.gradient_checkpointing_enable({"use_reentrant": False})
optimizer = torch.optim.AdamW(model.parameters())
for step in range(14):
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(input_features=features, labels=labels).loss
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()
print(loss.item())
