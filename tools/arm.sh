#!/bin/sh
# Makes FOLDER/edgeface, which runs this checkout on an emulated 64-bit Raspberry Pi 4. Needs Debian 12's apt, and pip.
# It installs nothing on this machine, and needs no binfmt handler.
set -eu
mkdir -p "${1:?usage: tools/arm.sh FOLDER}"
folder=$(realpath "$1")
cd "$(dirname "$0")/.."
checkout=$PWD

# Debian's Python for ARM, through an apt with lists, a cache and an empty set of installed packages of its own
mkdir -p "$folder/lists/partial" "$folder/cache/archives/partial" "$folder/root/proc"
: >"$folder/status"
arm_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Lists="$folder/lists" \
        -o Dir::State::status="$folder/status" -o Dir::Cache="$folder/cache" "$@"
}
arm_apt update
arm_apt install --yes --download-only --no-install-recommends python3.11 libstdc++6
for package in "$folder"/cache/archives/*.deb; do
    dpkg-deb --extract "$package" "$folder/root"
done

(cd "$folder" && apt-get -qq download qemu-user-static && dpkg-deb --extract qemu-user-static_*.deb qemu)

# pip compiles the modules here, which is many times faster than under emulation.
python3 -m pip install --quiet --upgrade --target "$folder/site" --only-binary :all: --python-version 3.11 \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 "$checkout"

# onnxruntime crashes on the host's list of processors. These are Cortex-A72s.
for number in $(seq 0 $(($(nproc --all) - 1))); do
    printf 'processor\t: %s\nFeatures\t: fp asimd evtstrm crc32 cpuid\n' "$number"
    printf 'CPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd08\n\n'
done >"$folder/root/proc/cpuinfo"

cat >"$folder/edgeface" <<END
#!/bin/sh
PYTHONPATH="$folder/site" exec "$folder/qemu/usr/bin/qemu-aarch64-static" -cpu cortex-a72 -L "$folder/root" \\
    "$folder/root/usr/bin/python3.11" -P -m edgeface "\$@"
END
chmod +x "$folder/edgeface"
