"""The `narrowfloat` command."""

import argparse
import errno
import importlib
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from .. import _narrowfloat
from .text import printable


def _add_reading_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--dtype",
        dest="dtypes",
        action="append",
        default=[],
        metavar="FORMAT",
        help="the format of the raw bytes that ml_dtypes or JAX saved; give one for each size",
    )
    command.add_argument("--json", action="store_true", help="print JSON instead of a table")


def _add_convert_options(convert: argparse.ArgumentParser) -> None:
    convert.add_argument("source", help="a model's folder, index of shards, .safetensors or .gguf")
    convert.add_argument("target", help="a new or empty folder, or a new .gguf file")
    convert.add_argument(
        "--to",
        required=True,
        action="append",
        metavar="[PATTERN=]FORMAT",
        help="a format such as bfloat16, or a scheme such as nvfp4 or q4_k; "
        "repeat it with a pattern, as in down_proj=fp8_channel, for some tensors to get another",
    )
    convert.add_argument(
        "--keep",
        nargs="+",
        action="extend",
        default=[],
        metavar="PATTERN",
        help="more tensors to leave as they are, such as down_proj or 'layers.0.*_proj'",
    )
    convert.add_argument(
        "--only",
        nargs="+",
        action="extend",
        metavar="PATTERN",
        help="the only tensors to convert; a scheme needs them for an unknown architecture",
    )
    convert.add_argument(
        "--shard-size", type=float, default=5, metavar="GB", help="the most in one file (default 5)"
    )
    quality = convert.add_argument_group("quality")
    quality.add_argument(
        "--calibrate",
        dest="text_file",
        type=Path,
        metavar="TEXT_FILE",
        help="run a causal language model on this text, and round so as to keep its outputs",
    )
    quality.add_argument(
        "--tokens", type=int, metavar="N", help="the most of the text to use (default 16384)"
    )
    quality.add_argument(
        "--hessians",
        type=Path,
        metavar="FOLDER",
        help="where --calibrate keeps its Hessians; "
        "without --calibrate, such a folder to use, or llama.cpp's imatrix.gguf",
    )
    quality.add_argument(
        "--scales",
        choices=["auto", "search", "largest"],
        default="auto",
        help="search for each block's scale, or fit its largest value; auto takes the better",
    )
    quality.add_argument(
        "--group-size", type=int, metavar="N", help="how many integers in a row share a scale"
    )
    quality.add_argument(
        "--zero-point", action="store_true", help="give each group of integers a zero point"
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("narrowfloat", description="Narrow floats as NumPy dtypes.")
    parser.add_argument("--version", action="version", version=_narrowfloat.version)
    commands = parser.add_subparsers(dest="command", required=True)

    check = commands.add_parser("check", help="compare every shared format with ml_dtypes")
    check.add_argument(
        "--exhaustive",
        action="store_true",
        help="add all 2^32 float32 inputs and all bfloat16 pairs (minutes)",
    )

    show = commands.add_parser("show", help="the formats; one format's limits; a value's bits")
    show.add_argument("format", nargs="?")
    show.add_argument(
        "value", nargs="?", help="a number, a fraction such as 1/3, or a code such as 0x3f80"
    )

    inspect = commands.add_parser("inspect", help="statistics of each tensor in a file")
    inspect.add_argument(
        "file", help=".safetensors, an index of shards (.json), a model's folder, .npy or .npz"
    )
    inspect.add_argument(
        "--as",
        dest="target",
        metavar="FORMAT",
        help="add the loss from this format or block scheme",
    )
    _add_reading_options(inspect)
    inspect.add_argument(
        "--plot", metavar="OUT.png", help="draw the magnitudes against the format's range"
    )

    _add_convert_options(
        commands.add_parser("convert", help="write a model in another format or scheme")
    )

    compare = commands.add_parser("compare", help="the error of each tensor of B against A")
    compare.add_argument("a", metavar="A", help="the original: anything that inspect takes")
    compare.add_argument("b", metavar="B", help="the copy")
    compare.add_argument(
        "--tolerance",
        type=float,
        default=0,
        metavar="ERROR",
        help="the largest relative error that still exits with 0, such as 0.05 (default 0)",
    )
    compare.add_argument(
        "--all", dest="every", action="store_true", help="list every tensor, not only the worst"
    )
    _add_reading_options(compare)
    compare.add_argument("--plot", metavar="OUT.png", help="draw the errors by layer")
    return parser


def _is_broken_pipe(error: Exception) -> bool:
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None and error.winerror is None  # as its C library reports one
    return isinstance(error, BrokenPipeError)


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    # argparse would take a value such as -1e-3 or -inf for an option.
    if len(words) == 3 and words[0] == "show" and re.match(r"-[^-h]", words[2]):
        words.insert(2, "--")
    options = vars(_parser().parse_args(words))
    command = importlib.import_module(f".{options.pop('command')}", __name__)
    try:
        status: int = command.run(**options)
        sys.stdout.flush()
        return status
    except (OSError, ValueError, ImportError) as error:
        if _is_broken_pipe(error):  # the reader, `head` perhaps, has had enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        print(f"narrowfloat: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
