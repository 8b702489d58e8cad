#!/usr/bin/env bash
# launch.sh NAME COMMAND...: starts the command in the run's copy of the code, and returns at once.
source "$(dirname "$0")/common.sh"
shift

[[ $# -gt 0 ]] || fail "Give the command to run after the name."
[[ -d $run/code ]] || fail "Run sync.sh $name first."
[[ ! -f $run/pid ]] || fail "$name was already launched. Choose another name."

cd "$run/code"
set -m # a process group of its own, which stop.sh ends whole
RESULTS=$run/results bash -c '
  trap "" HUP
  echo $$ >"$0/pid.new" && mv "$0/pid.new" "$0/pid"
  "$@"
  echo $? >"$0/exit.new" && mv "$0/exit.new" "$0/exit"
' "$run" "$@" </dev/null >"$run/log" 2>&1 &

until [[ -f $run/pid ]]; do
  kill -0 $! 2>/dev/null || require_launched
  sleep 0.01
done
