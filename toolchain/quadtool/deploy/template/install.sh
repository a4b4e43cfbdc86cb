#!/bin/sh
# Installs this kit as PREFIX/bin/quadtool-onboard and quadtool-python. It needs no network, pip or venv.
set -eu

arch=@ARCH@
version=@PYTHON@
glibc_minor=@GLIBC@
hash_of_sums=@SUMS@

refuse() {
    printf 'install.sh: %s\n' "$1" >&2
    exit 2
}

case $#:${1-} in
1:[!-]*) ;;
*) refuse "usage: [PYTHON=/path/to/python$version] install.sh PREFIX" ;;
esac
kit=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

python=${PYTHON:-$(command -v "python$version" || echo python3)}
# Python is asked, not uname, which says aarch64 on a 32-bit Raspberry Pi OS too.
abi=$("$python" -c 'import sysconfig; print(sysconfig.get_config_var("SOABI"))' 2>/dev/null) ||
    refuse "$python does not run: install Python $version, or set PYTHON to its path"
case $abi in
"cpython-3${version#3.}-$arch-linux-gnu") ;;
*"-$arch-linux-gnu")
    refuse "this kit is for Python $version, and $python is $abi: set PYTHON, or deploy again with another --python" ;;
*) refuse "this kit is for 64-bit $arch Linux, and $python is $abi: deploy again with another --arch" ;;
esac
glibc=$("$python" -c 'import os; print(os.confstr("CS_GNU_LIBC_VERSION"))')
[ "$(echo "$glibc" | cut -d. -f2)" -ge "$glibc_minor" ] ||
    refuse "this kit needs glibc 2.$glibc_minor or later, and this system has $glibc"

(cd "$kit" && echo "$hash_of_sums  SHA256SUMS" | sha256sum --quiet -c && sha256sum --quiet -c SHA256SUMS) >&2 ||
    refuse "the kit is damaged: copy it again"

exec "$python" -I -S "$kit/support/installer.py" "$1"
