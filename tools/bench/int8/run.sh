#!/usr/bin/env bash
# Starts main.py in the bench environment and in the user's directory. `./bazelw run` starts this in the runfiles.
set -euo pipefail
kiln=$PWD/tools/kiln/kiln
cd "$BUILD_WORKING_DIRECTORY"
PYTHONPATH=$BUILD_WORKSPACE_DIRECTORY exec "$BUILD_WORKSPACE_DIRECTORY/bazelw" exec bench \
  python -P -m tools.bench.int8.main --kiln "$kiln" "$@"
