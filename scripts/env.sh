# shellcheck shell=bash
# Sourced by the other scripts: enters the repository and puts what scripts/setup installed on PATH.

caller=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
tools=$PWD/.tools
# The oldest that a release for Linux runs on.
export glibc=2.28
PATH=$tools/bin:$PWD/e2e/node_modules/.bin:$PATH

step() { printf '\n== %s %s\n' "$(date +%T)" "$*" >&2; }

# Prints a path that was given relative to where the script was called.
from_caller() { case $1 in /* | ?:*) echo "$1" ;; *) echo "$caller/$1" ;; esac }

mayi_version() { cargo pkgid --offline --package mayi-cli | sed 's/.*[#@]//'; }

# Prints the folder of PostgreSQL's server programs, which Debian and Homebrew keep off PATH.
postgres_bin() {
  local initdb
  for initdb in /usr/lib/postgresql/*/bin/initdb {/opt/homebrew,/usr/local}/opt/postgresql*/bin/initdb \
    "$(command -v initdb)"; do
    if [ -x "$initdb" ]; then
      dirname "$initdb"
      return
    fi
  done
  return 1
}
