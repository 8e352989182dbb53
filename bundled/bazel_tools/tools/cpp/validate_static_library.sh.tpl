#!/bin/sh
# Fails if two members of the archive $1 define the same strong symbol. Otherwise creates $2.
symbols=$(%{nm} -A -g -P "$1") || exit
clashes=$(printf '%s\n' "$symbols" | awk '
  { member = $0; sub(/\]: .*/, "", member); sub(/.*\[/, "", member); sub(/.*\]: /, "") }
  $2 ~ /^[ABDGRST]$/ { lines[$1] = lines[$1] member ": " $2 " " $1 "\n"; count[$1]++ }
  END { for (symbol in count) if (count[symbol] > 1) printf "%s", lines[symbol] }' | sort -k 3 | %{c++filt})
if [ -n "$clashes" ]; then
  printf 'Duplicate symbols found in %s:\n%s\n' "$1" "$clashes" >&2
  exit 1
fi
: >"$2"
