#!/bin/sh
# deb.sh FOLDER VERSION: makes a package, beside FOLDER, of what is installed in FOLDER/debian/little.
set -eu
umask 022
packaging=$(realpath "$(dirname "$0")")
cd "$1"
root=debian/little

mkdir $root/DEBIAN
strip --strip-unneeded $root/usr/bin/* $root/usr/lib/*.so.0
gzip -9n $root/usr/share/man/man1/*
echo 'Source: little' >debian/control
depends=$(dpkg-shlibdeps -O $root/usr/bin/* $root/usr/lib/*.so.0)

sed -e "s/@VERSION@/$2/" -e "s/@ARCHITECTURE@/$(dpkg --print-architecture)/" \
    -e "s/@SIZE@/$(du -sk $root | cut -f1)/" -e "s/@DEPENDS@/${depends#shlibs:Depends=}/" \
    "$packaging/control" >$root/DEBIAN/control
install "$packaging/postinst.sh" $root/DEBIAN/postinst
install "$packaging/prerm.sh" $root/DEBIAN/prerm
echo 'activate-noawait ldconfig' >$root/DEBIAN/triggers
dpkg-deb --root-owner-group --build $root ..
