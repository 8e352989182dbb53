#!/bin/sh
echo "braze has no Windows launchers, and merges coverage by itself" >&2
exit 1
