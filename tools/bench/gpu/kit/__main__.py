"""Checks Kiln's results on this machine's GPU, and races it against PyTorch."""

import importlib
import sys
from pathlib import Path

# The folder may have any name, so it becomes a package by its path.
sys.dont_write_bytecode = True
sys.modules["kit"] = type(sys)("kit")
sys.modules["kit"].__path__ = [str(Path(__file__).parent)]
sys.exit(importlib.import_module("kit.race").main())
