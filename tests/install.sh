#!/bin/bash
# Installs into a temporary folder, uses each part from there, and uninstalls.
set -eu
trap 'echo "tests/install.sh failed on line $LINENO" >&2' ERR
prefix=$(mktemp -d)
trap 'little daemon stop >/dev/null 2>&1 || true; rm -r "$prefix"' EXIT
export PATH=$prefix/usr/bin:$PATH PKG_CONFIG_PATH=$prefix/usr/lib/pkgconfig LITTLE_HOME=$prefix/home LITTLE_SERVER=
[[ $(make --silent uninstall PREFIX=\~/nowhere 2>&1) == *'must start with /'* ]]
make --silent install BUILD="$1" PREFIX="$prefix/usr" DESTDIR=

# The answer is from finite differences of the four-state chain.
# shellcheck disable=SC2046
cc -Wall -Werror "$prefix/usr/share/doc/little/examples/c/gradient.c" $(pkg-config --cflags --libs little) -o "$prefix/gradient"
"$prefix/gradient" | awk '{ exit !(NF == 4 && ($4 - 0.00705) ^ 2 < 1e-8) }'

grep -q 'little job wait ID' "$prefix/usr/share/man/man1/little.1"

# shellcheck source=/dev/null
. "$prefix/usr/share/bash-completion/completions/little"
completes() {
    read -ra COMP_WORDS <<<"little $1"
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _little || true
    [[ ${COMPREPLY[*]} == "$2" ]]
}
little model import yeast examples/yeast/edges.csv >/dev/null 2>&1
completes 'gr' grad
completes 'job res' 'result resume'
completes 'grad --cost sum ye' yeast
completes 'grad yeast --est' --estimator
completes 'grad yeast --estimator s' 'score spmvd'
little daemon stop >/dev/null

make --silent uninstall PREFIX="$prefix/usr" DESTDIR=
[[ -z $(find "$prefix/usr" ! -type d) ]]
