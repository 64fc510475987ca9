"""Generate with a real language model. Run it through the check:

opdispatch check --arch 310p examples/check/smollm.py npu bfloat16
"""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
device, dtype = sys.argv[1:] or ("cpu", "float32")
if device == "npu":
    import torch_npu  # noqa: F401

    torch.npu.set_compile_mode(jit_compile=False)

tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModelForCausalLM.from_pretrained(NAME, dtype=dtype).to(device)
prompt = tokenizer("Gravity is", return_tensors="pt").to(device)
tokens = model.generate(**prompt, min_new_tokens=20, max_new_tokens=20, do_sample=False)
print(tokenizer.decode(tokens[0]))
