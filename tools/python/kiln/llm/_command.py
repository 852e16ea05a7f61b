"""`kiln generate`."""

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from kiln.errors import KilnError
from kiln.llm._compile import compile, load, own_shard
from kiln.llm._model import USUAL_MAX_TOKENS, LanguageModel, Prompt
from kiln.llm._sampling import Sampling

SUMMARY = "Continue a prompt with a language model"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}\nRun with --help for usage.\n")


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 to 2^31 - 1, not {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="kiln generate", description=SUMMARY, allow_abbrev=False)
    add = parser.add_argument
    add("model", metavar="FOLDER|ARTIFACT", help="a folder from Hugging Face, or what kiln compile made of one")
    add("--prompt", required=True, metavar="TEXT", help="with -, it is read from stdin")
    add("--chat", action="store_true", help="make it a user's message, by the model's chat template")
    add("--system", metavar="TEXT", help="a system message before it; implies --chat")
    add("--max-tokens", type=_count, metavar="N", help=f"the default is {USUAL_MAX_TOKENS}, if the context has room")
    add("--temperature", type=float, default=0, metavar="T", help="the default, 0, takes the likeliest token")
    add("--top-k", type=int, default=0, metavar="N", help="keep so many of the likeliest tokens")
    add("--top-p", type=float, default=1, metavar="P", help="keep the fewest that have this share of the probability")
    add("--seed", type=int, metavar="N", help="the default is a new one")
    add("--threads", type=_count, metavar="N", help="the default is one for each available physical core")
    add("--gpu", type=int, default=0, metavar="N", help="which one runs a model for a GPU")
    add("--cache-tokens", type=_count, metavar="N", help="the default is 8192")
    add("--sharded", action="store_true", help="run this MPI rank's shard; {rank} in a path stands for the rank")
    add = parser.add_argument_group("for a folder, as for kiln compile").add_argument
    add("--target")
    add("--quantize", choices=["int8", "int4"])
    add("--group-size", type=_count, metavar="N")
    add("--cache-type", choices=["float32", "float16", "bfloat16"])
    add("--strict-math", action="store_true", default=None)
    return parser


def _open(options: argparse.Namespace, parser: argparse.ArgumentParser) -> LanguageModel:
    shard = own_shard() if options.sharded else None
    path = options.model if shard is None else options.model.replace("{rank}", str(shard[0]))
    running = {name: getattr(options, name) for name in ("threads", "gpu", "cache_tokens")}
    names = ("target", "quantize", "group_size", "cache_type", "strict_math")
    compiling = {name: value for name in names if (value := getattr(options, name)) is not None}
    if Path(path).is_dir():
        return compile(path, shard=shard, **compiling, **running)
    if not Path(path).exists():
        raise FileNotFoundError(
            f"there is no folder or file {path}; `hf download NAME --local-dir FOLDER` fetches a model"
        )
    if compiling:
        parser.error(f"--{min(compiling).replace('_', '-')} is for a folder, but {path} is compiled already")
    model = load(path, **running)
    if shard not in (None, model.shard):
        raise ValueError(f"{path} is a whole model, but --sharded needs one that was compiled with --shard")
    return model


def _prompt(options: argparse.Namespace) -> Prompt:
    text: str = sys.stdin.read() if options.prompt == "-" else options.prompt
    system = [] if options.system is None else [{"role": "system", "content": options.system}]
    return [*system, {"role": "user", "content": text}] if options.chat or system else text


def _print(pieces: Iterable[str]) -> None:
    """Ends the line before any error is told."""
    has_begun = False
    try:
        for piece in pieces:
            has_begun = True
            print(piece, end="", flush=True)
    finally:
        print(end="\n" * has_begun, flush=True)


def main(arguments: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.sharded and options.prompt == "-":
        parser.error("only one rank has stdin, so --sharded needs the prompt itself")
    try:
        sampling = Sampling(
            temperature=options.temperature, top_k=options.top_k, top_p=options.top_p, seed=options.seed
        )
    except ValueError as error:
        parser.error(str(error))
    if options.temperature == 0 and (options.top_k > 0 or options.top_p < 1):
        parser.error("--top-k and --top-p need a --temperature, without which the likeliest token is taken")
    # It would say that PyTorch is missing, which no tokenizer needs.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    try:
        model = _open(options, parser)
        pieces = model.generate(_prompt(options), max_tokens=options.max_tokens, sampling=sampling)
        _print(piece for piece in pieces if model.shard[0] == 0)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (KilnError, OSError, ValueError, IndexError, MemoryError, RuntimeError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
