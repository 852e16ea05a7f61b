"""Language models, from a Hugging Face folder to tokens.

model = kiln.llm.compile("SmolLM2-135M-Instruct", quantize="int8")
for text in model.generate([{"role": "user", "content": "What is a kiln?"}]):
    print(text, end="", flush=True)
"""

from kiln.llm._cache import Cache, Sequence
from kiln.llm._compile import compile, load, own_shard
from kiln.llm._model import Completion, LanguageModel
from kiln.llm._sampling import Sampling

__all__ = ["Cache", "Completion", "LanguageModel", "Sampling", "Sequence", "compile", "load", "own_shard"]
