"""The peer, by its own programs."""

import json
import re
import subprocess
from pathlib import Path

_ROOT = Path(__file__).parents[3]


def _run(*words: object) -> subprocess.CompletedProcess[str]:
    """A program that is given by its path runs outside the environment, whose libraries would replace its own."""
    environment = () if isinstance(words[0], Path) else (_ROOT / "bazelw", "exec", "llama")
    command = [str(word) for word in (*environment, *words)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{words[0]} failed: {done.stderr[-2000:]}")
    return done


def convert(folder: Path, path: Path) -> None:
    _run("python", "-I", Path(__file__).with_name("to_gguf.py"), folder, path)


def quantize(whole: Path, kind: str, path: Path, *, as_it_comes: bool = False) -> Path:
    """Unless `as_it_comes`, Q4_0 has 8 bits for the logits, as Kiln does, in place of 6 or 8."""
    if kind == "f32":
        return whole
    same_bits = ["--output-tensor-type", "q8_0", "--token-embedding-type", "q8_0"]
    _run("llama-quantize", *same_bits * (kind == "q4_0" and not as_it_comes), whole, path, kind)
    return path


def rates(program: str | Path, path: Path, threads: int, prompt: int, steps: int, flash: bool) -> tuple[float, float]:
    """Tokens a second, of prefill and of decode."""
    options = ["-t", threads, "-p", prompt, "-n", steps, "-r", 1, "-fa", int(flash), "-o", "json"]
    prefill, decode = json.loads(_run(program, "-m", path, *options).stdout)
    return prefill["avg_ts"], decode["avg_ts"]


def perplexity(path: Path, text: Path, threads: int, length: int, chunks: int) -> float:
    done = _run(
        "llama-perplexity", "-m", path, "-f", text, "-t", threads, "-c", length, "-b", length, "--chunks", chunks
    )
    return float(re.findall(r"Final estimate: PPL = ([\d.]+)", done.stdout + done.stderr)[0])
