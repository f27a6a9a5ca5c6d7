# shellcheck shell=bash
# Sourced by the other scripts: enters the repository and puts what scripts/setup installed on PATH.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
tools=$PWD/.tools
PATH=$tools/bin:$PWD/e2e/node_modules/.bin:$PATH

step() { printf '\n== %s\n' "$*" >&2; }
