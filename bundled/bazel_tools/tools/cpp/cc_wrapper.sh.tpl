#!/bin/sh
# Checks that a header compiles on its own. The compiler writes nothing then, but every action needs an output.
CCACHE_DISABLE=1 %{compiler} "$@" || exit
previous=
for word; do
  case $word in @*) word=$(sed -n '/^-o$/{n;p;}' "${word#@}") previous=-o ;; esac
  case $previous:$word in -o:*.processed) : >"$word" ;; esac
  previous=$word
done
