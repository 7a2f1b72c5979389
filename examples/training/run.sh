#!/bin/sh
# Steers the yeast cell cycle, then learns it back from its own recording. README.md says what to look for.
set -eu
edges=$(cd "$(dirname "$0")/../yeast" && pwd)/edges.csv
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

show() {
    printf '\n$ %s\n' "$1"
    eval "$1"
}

cp "$edges" .
show "little model import yeast edges.csv --bias -3"
show "little train yeast --maximize 'Cdh1 * Sic1 * (sum == 2)' --penalty 0.01 --save restful --seed 1"

show "little simulate yeast --length 100000 --out recording.csv --seed 1"
show "little data import recording recording.csv"
show "little model new blank --like recording"
show "little train blank --series recording --save fitted --seed 1"
show "little train blank --match recording --save matched --seed 1"
