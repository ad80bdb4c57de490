"""Quantise a GGUF model with Hessians from a text, for llama.cpp or Ollama to run.

The source is the model in 16 bits, as llama.cpp's convert_hf_to_gguf.py writes it.
"""

import argparse
from pathlib import Path

import smollm2
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import narrowfloat as nf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a GGUF file")
    parser.add_argument("target", help="a new .gguf file")
    parser.add_argument("text", type=Path, help="a file of text like that which the model will see")
    parser.add_argument("--to", default="q4_0", help="one of ggml's schemes")
    parser.add_argument("--tokens", type=int, default=8192, help="how much of the text to use")
    parser.add_argument("--model", help="the same model for transformers (default: SmolLM2)")
    args = parser.parse_args()

    folder = args.model or smollm2.folder()
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokenizer, text = AutoTokenizer.from_pretrained(folder), args.text.read_text(encoding="utf-8")
    tokens = tokenizer(text, return_tensors="pt", truncation=True, max_length=args.tokens).input_ids
    hessians = nf.checkpoint.collect_hessians(model, tokens.split(512, dim=1))

    done = nf.checkpoint.convert(
        args.source, args.target, args.to, hessians=hessians, progress=True
    )
    print(f"{done.source_bytes / 1e6:.1f} MB became {done.target_bytes / 1e6:.1f} MB. To run it:")
    print(f'llama-cli -m {args.target} -p "What is the capital of France?"')


if __name__ == "__main__":
    main()
