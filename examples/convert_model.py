"""Convert a real model to each scheme, run it in transformers, and tabulate size and perplexity."""

import argparse
import tempfile
from pathlib import Path

import smollm2
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import narrowfloat as nf

TARGETS = ["bfloat16", "fp8_channel", "fp8_block", "int4_group", "nvfp4", "mxfp4"]
TEXT = """\
A computer stores a number in a fixed amount of space, so most numbers have to be rounded. The \
fewer bits there are, the larger the error becomes. For many years this was a reason to use as \
many bits as possible. Neural networks changed that, because they have billions of weights and \
no single one of them matters very much. When a model writes text, it reads all of its weights \
from memory for every word, and so a model that is half the size runs almost twice as fast. The \
usual way to make it smaller is to divide each row of weights into short blocks. Each block has \
one scale, which is chosen so that the largest value just fits, and the other values are rounded \
to the nearest step. A small model suffers more from this than a large one does. To find out how \
much has been lost, we give the model a page of ordinary English and measure how surprised it is \
by each word. If it is hardly more surprised than it was before, the smaller model is good enough.\
"""


def tokens_of(folder: Path, count: int | None = None) -> torch.Tensor:
    return AutoTokenizer.from_pretrained(folder)(TEXT, return_tensors="pt").input_ids[:, :count]


def perplexity(model: torch.nn.Module, tokens: torch.Tensor) -> float:
    with torch.no_grad():
        return model(tokens, labels=tokens).loss.exp().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS, help="formats and schemes")
    print(f"{'':12}{'MB':>8}{'tensors':>9}{'worst error':>13}{'perplexity':>12}")
    for to in parser.parse_args().targets:
        with tempfile.TemporaryDirectory() as folder:
            done = nf.checkpoint.convert(smollm2.folder(), folder, to)
            result = perplexity(AutoModelForCausalLM.from_pretrained(folder), tokens_of(folder))
        print(
            f"{to:12}{done.target_bytes / 1e6:8.1f}{len(done.errors):9}"
            f"{max(done.errors.values()):13.1%}{result:12.2f}"
        )


if __name__ == "__main__":
    main()
