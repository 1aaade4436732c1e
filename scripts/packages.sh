# shellcheck shell=sh
# Sourced by the other scripts: installs the Debian packages that are missing.

# shellcheck disable=SC2034 # for those scripts
BUILD_TOOLS="gcc libc6-dev make autoconf automake libtool pkgconf"
# shellcheck disable=SC2034 # for those scripts
LIBRARIES="portaudio19-dev libsndfile1-dev libflac-dev libmpg123-dev libopus-dev libvorbis-dev libogg-dev
    libkissfft-dev libconfig-dev libspeexdsp-dev libjansson-dev libpng-dev libsodium-dev
    libcurl4-openssl-dev libmicrohttpd-dev libpcre2-dev libsonic-dev zlib1g-dev libisal-dev
    libwslay-dev libmd-dev libcmocka-dev"
# shellcheck disable=SC2034 # for those scripts
WEB_TOOLS="clang lld llvm wasi-libc libclang-rt-dev-wasm32 cmake"

# Shows a step's output only if it fails.
quietly() {
    "$@" >build/step.log 2>&1 || {
        cat build/step.log >&2
        exit 1
    }
}

install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "Not a Debian system; make sure that you have the likes of: $*" >&2
        return 0
    fi
    missing=
    for package; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing:$missing" >&2
    sudo=
    [ "$(id -u)" = 0 ] || sudo=sudo
    $sudo apt-get update -qq >&2
    # shellcheck disable=SC2086 # one word per package
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        $missing >/dev/null
}

# Makes build/NAME, a Python environment with the packages of a requirements file.
install_python() {
    cmp -s "$2" "build/$1/${2##*/}" && return 0
    install_packages python3-venv python3-dev
    echo "Installing the Python packages of $2" >&2
    python3 -m venv "build/$1"
    "build/$1/bin/pip" install -q --no-compile --disable-pip-version-check -r "$2" >&2
    cp "$2" "build/$1/"
}
