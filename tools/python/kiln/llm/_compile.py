import json
import os
from collections.abc import Iterator
from pathlib import Path

import kiln
from kiln import _compiler, _native
from kiln._compile import Target, build
from kiln._files import StrPath
from kiln._host import Host
from kiln._model import Place
from kiln._progress import Progress
from kiln._sources import Source
from kiln.llm._model import LanguageModel


def _stamps(folder: Path) -> Iterator[bytes]:
    """They stand for the files' contents, which would take longer to hash than the model takes to load."""
    for file in sorted(filter(Path.is_file, folder.iterdir())):
        status = file.stat()
        yield json.dumps([file.name, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]).encode()


def compile(
    folder: StrPath,
    target: Target = "llvm",
    *,
    quantize: str | None = None,
    group_size: int | None = None,
    cache_type: str | None = None,
    shard: tuple[int, int] | None = None,
    strict_math: bool = False,
    threads: int | None = None,
    gpu: int = 0,
    cache_tokens: int | None = None,
    chunk_tokens: int | None = None,
    cache: bool = True,
    progress: bool | None = None,
) -> LanguageModel:
    """Compiles a folder with config.json and safetensors, and loads it. See also `load` and `kiln.compile`.

    Args:
        quantize: "int8" or "int4". By default the weights stay as they are stored.
        group_size: How many quantised weights share a scale. The default is 32.
        cache_type: Of keys and values. The default is "float32", or with `quantize` "float16".
        shard: The part that this process runs, as `own_shard()` gives it.
    """
    path = Path(folder).absolute()
    if path.is_file():
        raise NotADirectoryError(f"{os.fspath(folder)} is a file; give its folder, or an artifact to kiln.llm.load")
    if not path.is_dir():
        raise NotADirectoryError(f"{os.fspath(folder)} is not a folder; huggingface_hub.snapshot_download fetches one")
    if not isinstance(shard, tuple | None):
        raise TypeError("`shard` is a pair (rank, count)")
    settings = {"quantize": quantize, "group-size": group_size, "cache-type": cache_type}
    settings["shard"] = None if shard is None else "/".join(map(str, shard))
    options = [f"--{name}={value}" for name, value in settings.items() if value is not None]
    options += _compiler.code_options(target, strict_math, None)
    source = Source(os.fspath(folder), write=lambda _: path, contents=lambda: _stamps(path), is_onnx=False)
    with Progress("kiln.llm.compile", progress) as display:
        model = build(source, options, Host({}, ()), Place(threads, gpu), display, uses_cache=cache)
    return LanguageModel(model, cache_tokens, chunk_tokens)


def load(
    path: StrPath,
    *,
    threads: int | None = None,
    gpu: int = 0,
    cache_tokens: int | None = None,
    chunk_tokens: int | None = None,
) -> LanguageModel:
    """Loads what `kiln compile FOLDER` has written. It is native code: loading one is trusting it.

    Args:
        cache_tokens: How many the cache holds, of all sequences. The default is 8192.
        chunk_tokens: The most that a prefill computes at once. The default is 144.
    """
    if Path(path).is_dir():
        raise IsADirectoryError(f"{os.fspath(path)} is a folder; give it to kiln.llm.compile")
    return LanguageModel(kiln.load(path, threads=threads, gpu=gpu), cache_tokens, chunk_tokens)


def own_shard() -> tuple[int, int]:
    """This process's rank among those that MPI has started, and their count."""
    return _native.mpi_rank()
