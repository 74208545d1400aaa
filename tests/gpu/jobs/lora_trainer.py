"""LoRA, by peft, on an OPT of 4 layers with sequences of 2,048, under Hugging Face's Trainer in bf16. 20 steps."""
import tempfile

import peft
import torch
from transformers import OPTConfig, OPTForCausalLM, Trainer, TrainingArguments

config = OPTConfig(num_hidden_layers=4, vocab_size=16384, attn_implementation="eager", use_cache=False)
model = peft.get_peft_model(OPTForCausalLM(config), peft.LoraConfig(r=8, task_type="CAUSAL_LM"))
rows = [{"input_ids": ids, "labels": ids} for ids in torch.randint(16384, (1024, 2048))]
arguments = TrainingArguments(tempfile.mkdtemp(), per_device_train_batch_size=4, max_steps=20, bf16=True,
                              save_strategy="no", report_to="none", disable_tqdm=True)
Trainer(model, arguments, train_dataset=rows).train()
