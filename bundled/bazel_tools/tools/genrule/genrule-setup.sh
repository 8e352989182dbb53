# Sourced before the command of every genrule.
set -euo pipefail
