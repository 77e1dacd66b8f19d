#!/bin/bash
# Builds Bochs for run-on-avx512.sh, gathers a kernel and a boot loader, and prints the folder that holds them.
# Everything comes from Debian, through a private apt configuration: nothing is installed. Debian 13 has the first
# Bochs with AVX512_BF16; it is built from source because the packaged binary needs a newer glibc, and GTK.
# Takes about three CPU minutes, once. Needs g++, cpio, genisoimage and debian-archive-keyring.
set -eu -o pipefail

home=${XDG_CACHE_HOME:-$HOME/.cache}/weft/bochs
if [[ -x $home/bochs ]]; then
    echo "$home"
    exit
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The system's own Debian mirror, or else the main one.
# shellcheck disable=SC2016 # $(REPO_URI) is for apt
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
source="[arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${mirror:-https://deb.debian.org/debian}"
printf '%s\n' "deb-src $source trixie main" "deb $source bookworm main" "deb $source trixie main" >sources.list
mkdir -p lists/partial
apt=(-qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$work/lists"
    -o "Dir::Cache=$work" -o Dir::State::Status=/dev/null -o "APT::Sandbox::User=$(id -un)")

fetch() {
    apt-get "${apt[@]}" update
    apt-get "${apt[@]}" source --tar-only bochs
    local kernel package
    kernel=$(apt-cache "${apt[@]}" show linux-image-cloud-amd64/bookworm | awk '/^Depends:/ { print $2 }')
    apt-get "${apt[@]}" download "$kernel" bochsbios vgabios isolinux syslinux-common busybox-static/bookworm
    for package in ./*.deb; do dpkg -x "$package" root; done
}

build() {
    mkdir source
    tar -xf bochs_*.orig.tar.* -C source --strip-components=1
    (cd source && ./configure --with-nogui --enable-x86-64 --enable-avx --enable-evex --enable-amx \
        --enable-all-optimizations --disable-stats --disable-readline --disable-docbook --disable-gameport \
        --disable-large-ramfile CXXFLAGS='-O2 -w')
    MAKEFLAGS='' make -C source -j"$(nproc)" bochs
}

echo "Building Bochs in $home" >&2
fetch >&2
build >build.log 2>&1 || { tail build.log >&2 && exit 1; }

mkdir -p "$home"
cp root/boot/vmlinuz-* "$home/vmlinuz"
cp root/bin/busybox root/usr/share/bochs/BIOS-bochs-latest root/usr/share/vgabios/vgabios.bin \
    root/usr/lib/ISOLINUX/isolinux.bin root/usr/lib/syslinux/modules/bios/ldlinux.c32 "$home"
mv source/bochs "$home"
echo "$home"
