#!/bin/sh
# Teaches 256 recurrent units to tell clothes apart. The images are Debian's dataset-fashion-mnist.
set -eu
cd "${FASHION:-/usr/share/datasets/fashion-mnist}"

show() {
    printf '\n$ %s\n' "$1"
    eval "$1"
}

show "little data import clothes train-images-idx3-ubyte.gz --labels train-labels-idx1-ubyte.gz"
show "little data import held-out t10k-images-idx3-ubyte.gz --labels t10k-labels-idx1-ubyte.gz"
show "little model new net --units 256 --inputs 784 --classes 10"
show "little train net --classify clothes --save reader"
show "little predict reader held-out"
