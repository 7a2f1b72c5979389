#!/bin/sh
# Which connections hold the cell cycle of budding yeast in its resting state? README.md has the model.
set -eu
cd "$(dirname "$0")"

show() {
    printf '\n$ %s\n' "$1"
    eval "$1"
}

show "little model import yeast edges.csv --bias -3"
show "little grad yeast --cost 'Cdh1 * Sic1 * (sum == 2)' --estimator spmvd"
cat <<'END'

The cost is 1 in the resting state G1, where Cdh1 and Sic1 alone are on, so its average is the share of
the time that the cell rests. Raising a weight with a positive gradient keeps it there longer.
END
