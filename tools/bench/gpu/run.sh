#!/usr/bin/env bash
# Starts make_kit.py in the bench environment and in the user's directory. `./bazelw run` starts this in the runfiles.
set -euo pipefail
release=$PWD/tools/release/kiln.tar.gz
export KILN_NVRTC=$PWD/../cuda/lib/libnvrtc.so.12
cd "$BUILD_WORKING_DIRECTORY"
PYTHONPATH=$BUILD_WORKSPACE_DIRECTORY exec "$BUILD_WORKSPACE_DIRECTORY/bazelw" exec bench \
  python -P -m tools.bench.gpu.make_kit --release "$release" "$@"
