# Each function lists the sources of one language under the paths that it is given, separated by NULs.

sources_matching() {
  find "${@:2}" -mindepth 1 -type d -name '.*' -prune -o -type f -regextype posix-extended -regex "$1" -print0
  find "${@:2}" -maxdepth 0 -type f -regextype posix-extended -regex "$1" -print0
}

cxx_sources() { sources_matching '.*\.(c|cc|h|hpp)' "$@"; }

bazel_sources() { sources_matching '(.*[./])?(BUILD|WORKSPACE|bzl)' "$@"; }

# A Kiln script has Python's suffix but is not Python, so those under testdata are left alone.
python_sources() { sources_matching '.*\.pyi?' "$@" | { grep -zv /testdata/ || true; }; }
