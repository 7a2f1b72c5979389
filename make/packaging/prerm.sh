#!/bin/sh
# The store in /var/lib/little stays, even on a purge.
set -e
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
    systemctl disable --now little.service
fi
