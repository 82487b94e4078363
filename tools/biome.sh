#!/bin/sh
# Checks the format of the page's JavaScript and CSS, and lints them; --write mends what it can. Needs Node.
# What is in static/vendor/ stays as its makers published it.
set -eu
cd "$(dirname "$0")/.."
exec npx --yes @biomejs/biome@2.6.12 check --config-path .ci/biome.json --error-on-warnings "$@" \
    edgeface/page/static/app.js edgeface/page/static/core edgeface/page/static/views
