"""The package's `kiln` command: the compiler's own, and the subcommands that need Python."""

import os
import signal
import subprocess
import sys

from kiln import _bench, _compiler
from kiln.llm import _command as _generate

_SUBCOMMANDS = {"bench": _bench, "generate": _generate}


def main() -> None:
    arguments = sys.argv[1:]
    if arguments and arguments[0] in _SUBCOMMANDS:
        sys.exit(_SUBCOMMANDS[arguments[0]].main(arguments[1:]))
    if arguments in (["-h"], ["--help"]):
        usage = subprocess.check_output([_compiler.PROGRAM, "--help"], text=True).rstrip()
        print(usage, *(f"  {name:28}{command.SUMMARY}" for name, command in _SUBCOMMANDS.items()), sep="\n")
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execv(_compiler.PROGRAM, ["kiln", *arguments])
