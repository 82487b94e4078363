#!/bin/sh
# Installs edgeface into .venv and runs the demo. Arguments go to `edgeface demo`.
set -eu
cd "$(dirname "$0")/.."
[ -x .venv/bin/pip ] || python3 -m venv .venv
.venv/bin/pip install --quiet ".[demo]" >&2
exec .venv/bin/edgeface demo "$@"
