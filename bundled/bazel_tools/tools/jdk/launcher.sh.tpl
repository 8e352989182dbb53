#!/usr/bin/env bash
# Starts a java_binary among its runfiles. Leading --jvm_flag=FLAG and --jvm_flags='FLAG...' go to the JVM.

find_runfiles() {
  local launcher=$0 tree
  [[ $launcher == /* ]] || launcher=$PWD/$launcher
  while true; do
    for tree in "$launcher.runfiles" "${launcher%.runfiles/*}.runfiles" "${JAVA_RUNFILES:-}" "${RUNFILES_DIR:-}"; do
      [[ -n $tree && -e $tree/%own_jar% ]] && JAVA_RUNFILES=$tree && return
    done
    [[ -L $launcher ]] || break
    tree=$(readlink "$launcher")
    [[ $tree == /* ]] && launcher=$tree || launcher=${launcher%/*}/$tree
  done
  echo "$0: cannot find its .runfiles folder" >&2
  exit 1
}

find_runfiles
export JAVA_RUNFILES

read -ra jvm_flags <<<"${JVM_FLAGS:-}"
jvm_flags+=(%jvm_flags%)
while (($#)); do
  option=${1#--wrapper_script_flag=}
  case $option in
    --jvm_flag=*) jvm_flags+=("${option#*=}") ;;
    --jvm_flags=*) read -ra words <<<"${option#*=}" && jvm_flags+=("${words[@]}") ;;
    *) break ;;
  esac
  shift
done

[[ -n ${JAVABIN:-} ]] || JAVABIN=%java%
classpath=%classpath%
bytes=$(LC_ALL=C; echo "${#classpath}")
# Linux limits one argument to 128 KiB. From version 9 on, Java reads arguments from a file.
if ((bytes < 128 * 1024)); then
  exec "$JAVABIN" -classpath "$classpath" "${jvm_flags[@]}" %main_class% "$@"
fi
classpath=${classpath//\\/\\\\}
exec "$JAVABIN" -classpath @<(printf '"%s"' "${classpath//\"/\\\"}") "${jvm_flags[@]}" %main_class% "$@"
