#!/usr/bin/env bash
# Starts main.py in the tuning environment and in the user's directory. `./bazelw run` starts this in the runfiles.
set -euo pipefail
kiln=$PWD/tools/kiln/kiln
cd "$BUILD_WORKING_DIRECTORY"
PYTHONPATH=$BUILD_WORKSPACE_DIRECTORY exec "$BUILD_WORKSPACE_DIRECTORY/bazelw" exec tuning \
  python -P -m tools.bench.tuning.main --kiln "$kiln" "$@"
