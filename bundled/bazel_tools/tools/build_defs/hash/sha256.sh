#!/bin/sh
# Writes the SHA-256 of the file $1 to the file $2, in hexadecimal and without a line feed.
set -eu
line=$(sha256sum <"$1")
printf %s "${line%% *}" >"$2"
