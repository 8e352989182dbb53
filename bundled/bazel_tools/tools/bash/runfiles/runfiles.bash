# Finds the data files of a Bash program. Source it, then call: rlocation REPOSITORY/PATH

if [[ ! -d "${RUNFILES_DIR:-}" && ! -f "${RUNFILES_MANIFEST_FILE:-}" ]]; then
  if [[ -d "$0.runfiles" ]]; then
    export RUNFILES_DIR="$0.runfiles"
  elif [[ -f "$0.runfiles_manifest" ]]; then
    export RUNFILES_MANIFEST_FILE="$0.runfiles_manifest"
  fi
fi

# Prints where the runfile with the canonical path $1 is, if it exists.
runfiles_rlocation_checked() {
  if [[ -d "${RUNFILES_DIR:-}" && -e "$RUNFILES_DIR/$1" ]]; then
    printf '%s\n' "$RUNFILES_DIR/$1"
  elif [[ -f "${RUNFILES_MANIFEST_FILE:-}" ]]; then
    local line key target
    while IFS= read -r line; do
      key="${line# }" target="${key#* }" key="${key%% *}"
      # A leading space marks a line with escapes.
      if [[ "$line" == ' '* ]]; then
        key="${key//\\s/ }" key="${key//\\n/$'\n'}" key="${key//\\b/\\}"
        target="${target//\\n/$'\n'}" target="${target//\\b/\\}"
      fi
      # A folder is listed once, for all that is in it.
      if [[ ("$1" == "$key" || "$1" == "$key"/*) && -e "$target${1#"$key"}" ]]; then
        printf '%s\n' "$target${1#"$key"}"
        return
      fi
    done <"$RUNFILES_MANIFEST_FILE"
  elif [[ ! -d "${RUNFILES_DIR:-}" ]]; then
    return 1
  fi
}

# Prints the canonical name of the repository of the script that is $1 calls up; nothing for the main one.
runfiles_current_repository() {
  local script="${BASH_SOURCE[${1:-1}]:-}" repository=
  if [[ "$script" != /* && "$script" == ../* ]]; then
    repository="${script#../}"
  elif [[ "$script" == *.runfiles/* ]]; then
    repository="${script##*.runfiles/}"
  elif [[ "$script" =~ (^|/)bazel-(out/[^/]+/)?bin/external/([^/]+)/ ]]; then
    repository="${BASH_REMATCH[3]}"
  elif [[ "$script" == external/* ]]; then
    repository="${script#external/}"
  fi
  repository="${repository%%/*}"
  [[ "$repository" == _main ]] && repository=
  printf '%s\n' "$repository"
}

# Prints where the runfile $1 is. Its first part is a repository's name as the caller knows it, or as $2 does.
rlocation() {
  local path="$1" mapping asker from apparent canonical
  case "$path" in
    /*) printf '%s\n' "$path"; return ;;
    ../* | */.. | */../* | ./* | */./* | */. | *//*) return 1 ;;
  esac
  mapping="$(runfiles_rlocation_checked _repo_mapping)" || return 1
  if [[ -n "$mapping" && "$path" == */* ]]; then
    asker="${2-$(runfiles_current_repository 2)}"
    while IFS=, read -r from apparent canonical; do
      # A final * stands for all repositories of one extension.
      if [[ "$apparent" == "${path%%/*}" && ("$from" == "$asker" || ("$from" == *'*' && "$asker" == "${from%?}"*)) ]]; then
        path="$canonical/${path#*/}"
        break
      fi
    done <"$mapping"
  fi
  runfiles_rlocation_checked "$path"
}

# Lets the programs that this one starts find the same runfiles.
runfiles_export_envvars() {
  if [[ ! -d "${RUNFILES_DIR:-}" ]]; then
    [[ -f "${RUNFILES_MANIFEST_FILE:-}" ]] || return 1
    RUNFILES_DIR="${RUNFILES_MANIFEST_FILE%[/_][Mm][Aa][Nn][Ii][Ff][Ee][Ss][Tt]}"
    [[ -d "$RUNFILES_DIR" ]] || RUNFILES_DIR=
  elif [[ ! -f "${RUNFILES_MANIFEST_FILE:-}" && -f "$RUNFILES_DIR/MANIFEST" ]]; then
    export RUNFILES_MANIFEST_FILE="$RUNFILES_DIR/MANIFEST"
  fi
  export RUNFILES_DIR JAVA_RUNFILES="$RUNFILES_DIR"
}

export -f rlocation runfiles_current_repository runfiles_export_envvars runfiles_rlocation_checked
