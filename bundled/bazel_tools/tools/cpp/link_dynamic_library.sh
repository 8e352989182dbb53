#!/bin/sh
# Links a shared library, and then makes its interface library if one is wanted.
# usage: link_dynamic_library.sh yes|no BUILDER LIBRARY INTERFACE LINKER ARGUMENT...
# All of these may come in one params file, given as @FILE.
set -eu
case $1 in
  @*)
    file=${1#@}
    rest=$(mktemp)
    trap 'rm -f "$rest"' EXIT
    { read -r wanted; read -r builder; read -r library; read -r interface; read -r linker; cat >"$rest"; } <"$file"
    "$linker" "@$rest"
    ;;
  *)
    wanted=$1 builder=$2 library=$3 interface=$4
    shift 4
    "$@"
    ;;
esac
if [ "$wanted" = yes ]; then
  "$builder" "$library" "$interface"
fi
