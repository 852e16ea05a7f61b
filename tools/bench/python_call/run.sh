#!/usr/bin/env bash
# Starts main.py in the bench environment. `./bazelw run` starts this in the runfiles.
PYTHONPATH=$PWD/tools/python/cp311 exec "$BUILD_WORKSPACE_DIRECTORY/bazelw" exec bench \
  python -B -P "$BUILD_WORKSPACE_DIRECTORY/tools/bench/python_call/main.py"
