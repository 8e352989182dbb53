#!/bin/sh
echo "braze cannot list the symbols of a Windows library: give the target a win_def_file" >&2
exit 1
