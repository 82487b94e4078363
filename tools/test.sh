#!/bin/sh
# Installs edgeface into .venv and runs the tests. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
[ -x .venv/bin/pip ] || python3 -m venv .venv
.venv/bin/pip install --quiet ".[test]"
exec .venv/bin/pytest --numprocesses 3 "$@"
