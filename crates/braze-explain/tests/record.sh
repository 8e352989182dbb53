#!/bin/bash
# Rewrites logs/ with what real Bazel prints for the targets in broken/. A log's folder is its cause.
# Needs $BAZEL (Bazel 7), gcc, clang, lld and mold.
set -euo pipefail
tests=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
cp -r "$tests/broken" "$scratch/project"
cd "$scratch/project"
trap '$BAZEL shutdown; rm -rf "$scratch"' EXIT
tar -C dep -czf "$scratch/dep.tar.gz" .
echo "ARCHIVE = 'file://$scratch/dep.tar.gz'" >archive.bzl
output_base=$($BAZEL info --noenable_bzlmod output_base)

# record CAUSE NAME BUILD_ARGUMENT...
record() {
  mkdir -p "$tests/logs/$1"
  { $BAZEL build --noenable_bzlmod --noshow_progress "${@:3}" 2>&1 || true; } |
    sed -e "s|$output_base|/home/user/.cache/bazel/base|g" -e "s|$scratch|/home/user|g" \
      -e "s|PATH=.*/bin[^ ]*|PATH=/usr/bin:/bin|" >"$tests/logs/$1/$2.log"
}

for cc in gcc clang; do
  with=(--repo_env="CC=$cc")
  record none "$cc" "${with[@]}" //:fine
  record warning-as-error "$cc" "${with[@]}" --verbose_failures @dep//:strict
  record missing-header "$cc" "${with[@]}" //:header
  record missing-std-include "$cc" "${with[@]}" //:std_include
  record cxx-standard-too-old "$cc" "${with[@]}" //:standard
  record compile-error "$cc" "${with[@]}" --color=yes --copt=-fdiagnostics-color //:typo
  record assembler-too-old "$cc" "${with[@]}" //:instruction
  record unsupported-compiler-flag "$cc" "${with[@]}" //:flag
  record unsupported-compiler-flag "$cc-march" "${with[@]}" //:march
  record undeclared-inclusion "$cc" "${with[@]}" --spawn_strategy=local //:inclusion
  for ld in bfd gold lld mold; do
    with=(--repo_env="CC=$cc" --linkopt="-fuse-ld=$ld" --features=-supports_start_end_lib --strip=never)
    record link-undefined-symbol "$cc-$ld" "${with[@]}" //:undefined
    record link-library-not-found "$cc-$ld" "${with[@]}" //:library
    record link-duplicate-symbol "$cc-$ld" "${with[@]}" //:duplicate
    record missing-pic "$cc-$ld" "${with[@]}" //:libpic.so
    record code-model-overflow "$cc-$ld" "${with[@]}" //:far
    record debug-relocation-overflow "$cc-$ld" "${with[@]}" //:debug
  done
done
record compiler-crash clang --repo_env=CC=clang --copt=-fno-crash-diagnostics //:crash

while read -r cause target; do
  record "$cause" "$target" "//:$target" </dev/null
done <<'CASES'
runtime-undefined-symbol lookup
shared-library-not-found moved
tool-not-found tool
python-not-found python
python-module-missing module
disk-full full
sandbox-restriction readonly
out-of-memory memory
cause-not-in-log silent
download-failed download
checksum-mismatch checksum
patch-failed patch
unknown-repository repository
no-such-target target
no-such-target package
visibility visibility
toolchain-not-found toolchain
extract-failed extract
project-check-failed check
select-mismatch unmatched
select-mismatch ambiguous
dependency-cycle cycle
incompatible-target incompatible
invalid-attribute misplaced
invalid-attribute provider
illegal-instruction illegal
wrong-architecture foreign
cause-not-in-log script
CASES
record starlark-error syntax //syntax
record starlark-error macro //macro
record invalid-label subpackage //label
record bad-command-line config --config=absent //:fine
record bazel-version-mismatch flag --incompatible_from_the_future //:fine
record toolchain-not-found compiler --repo_env=CC=no-such-cc //:fine
record cause-not-in-log skipped --experimental_ui_max_stdouterr_bytes=10 //:typo
