#!/usr/bin/env bash
# Starts main.py in the bench environment. `./bazelw run` starts this in the runfiles.
set -euo pipefail
PYTHONPATH=$BUILD_WORKSPACE_DIRECTORY ORT_DISABLE_TELEMETRY=1 exec "$BUILD_WORKSPACE_DIRECTORY/bazelw" exec bench \
  python -P -m tools.bench.serving.main --kiln tools/kiln/kiln --runtime runtime/libkiln_runtime.so "$@"
