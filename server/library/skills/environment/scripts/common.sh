# Shared by the five scripts, which all take the run's name first.
set -euo pipefail

fail() {
  echo "$1" >&2
  exit 2
}

name=${1:-}
[[ $name =~ ^[A-Za-z0-9][A-Za-z0-9._-]*$ ]] || fail "Name the run first, with letters, digits, dots and dashes."
runs=$PWD/.experiments
run=$runs/$name

# A process id may have been used again since, so the process must also name this run.
is_running() {
  [[ -f $run/pid && ! -f $run/exit ]] || return 1
  local pid
  pid=$(<"$run/pid")
  [[ $({ tr '\0' ' ' <"/proc/$pid/cmdline" || ps -ww -o args= -p "$pid"; } 2>/dev/null) == *"$run "* ]]
}

require_launched() {
  [[ -f $run/pid ]] || fail "No run called $name was launched from this folder."
}
