#!/bin/sh
# Installs bubblewrap where that needs no password. Otherwise prints the line to type.
set -eu

has() { command -v "$1" >/dev/null; }

has bwrap && exit 0
if has apt-get; then install="apt-get update && apt-get install -y bubblewrap"
elif has dnf; then install="dnf install -y bubblewrap"
elif has pacman; then install="pacman -S --noconfirm bubblewrap"
elif has zypper; then install="zypper install -y bubblewrap"
elif has apk; then install="apk add bubblewrap"
else
    echo "Mergeward's server needs Linux and bubblewrap. Install the package 'bubblewrap', then try again." >&2
    exit 1
fi

if [ "$(id -u)" = 0 ]; then
    sh -c "$install"
elif has sudo && sudo -n true 2>/dev/null; then
    sudo sh -c "$install"
else
    echo "Mergeward runs repositories' code in bubblewrap. Type this, then try again:" >&2
    echo "    sudo sh -c '$install'" >&2
    exit 1
fi
