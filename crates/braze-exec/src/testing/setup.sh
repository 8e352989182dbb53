# Starts in the execution root, where the paths in the environment are relative so that results can be shared.
# Arguments: the text of --run_under, the test's path under TEST_SRCDIR, the test's own arguments.
for name in TEST_SRCDIR TEST_TMPDIR RUNFILES_DIR JAVA_RUNFILES PYTHON_RUNFILES XML_OUTPUT_FILE \
  TEST_SHARD_STATUS_FILE TEST_PREMATURE_EXIT_FILE TEST_WARNINGS_OUTPUT_FILE TEST_LOGSPLITTER_OUTPUT_FILE \
  TEST_INFRASTRUCTURE_FAILURE_FILE TEST_UNUSED_RUNFILES_LOG_FILE TEST_UNDECLARED_OUTPUTS_DIR \
  TEST_UNDECLARED_OUTPUTS_ANNOTATIONS_DIR COVERAGE_DIR COVERAGE_MANIFEST COVERAGE_OUTPUT_FILE; do
  [[ -z ${!name} || ${!name} == /* ]] || export "$name=$PWD/${!name}"
done
[[ $HOME == /* ]] || export HOME=$TEST_TMPDIR
[[ -n $USER ]] || export USER=$(command -p id -un 2>/dev/null)
[[ -z $TEST_SHARD_STATUS_FILE ]] || export GTEST_SHARD_STATUS_FILE=$TEST_SHARD_STATUS_FILE
export GTEST_TMP_DIR=$TEST_TMPDIR PATH=.:$PATH
command -p mkdir -p "$TEST_TMPDIR" "$TEST_UNDECLARED_OUTPUTS_DIR" "$TEST_UNDECLARED_OUTPUTS_ANNOTATIONS_DIR" || exit
if [[ -n $COVERAGE_DIR ]]; then
  command -p mkdir -p "$COVERAGE_DIR" || exit
  export ROOT=$PWD GCOV_PREFIX=$COVERAGE_DIR GCOV_PREFIX_STRIP=${GCOV_PREFIX_STRIP:-3}
  export LLVM_PROFILE_FILE=$COVERAGE_DIR/%h-%p-%m.profraw
fi
is_absolute() { [[ $1 == /* ]]; }
rlocation() { if is_absolute "$1"; then echo "$1"; else echo "$TEST_SRCDIR/$1"; fi; }
export -f is_absolute rlocation
under=$1 program=$TEST_SRCDIR/$2
shift 2
[[ -n $RUNTEST_PRESERVE_CWD ]] || cd "$TEST_SRCDIR/$TEST_WORKSPACE" || exit
unset OLDPWD
[[ -n $under ]] || exec "$program" "$@"
program=$TEST_BINARY
[[ $program == */* ]] || program=./$program
eval "$under" '"$program" "$@"'
