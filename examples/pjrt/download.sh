#!/usr/bin/env bash
# Usage: download.sh rocm|cuda ...
# Puts the files that those lock files name into packages/, with pip and micromamba. The build checks their hashes.
set -euo pipefail
cd "$(dirname "$0")"
mkdir -p packages
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

wheels=() condas=()
for file in $(grep -ho 'packages/[^"]*' "${@/%//lock.json}" | cut -d/ -f2); do
    if [ -f "packages/$file" ]; then
        continue
    elif [[ $file =~ ^([^-]+)-([^-]+)-.*\.whl$ ]]; then
        wheels+=("${BASH_REMATCH[1]}==${BASH_REMATCH[2]}")
    elif [[ $file =~ ^(.+)-([^-]+)-([^-]+)\.conda$ ]]; then
        condas+=("${BASH_REMATCH[1]}=${BASH_REMATCH[2]}=${BASH_REMATCH[3]}")
    fi
done

if [ ${#wheels[@]} != 0 ]; then
    python3 -m pip download --quiet --disable-pip-version-check --no-deps --dest packages "${wheels[@]}"
fi
if [ ${#condas[@]} != 0 ]; then
    CONDA_PKGS_DIRS=$scratch/cache micromamba create --quiet --yes --download-only --no-deps \
        --prefix "$scratch/unused" --channel conda-forge "${condas[@]}"
    find "$scratch/cache" -name '*.conda' -type f -exec mv {} packages \;
fi
