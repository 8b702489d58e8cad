#!/usr/bin/env bash
# check.sh NAME: prints the run's state, then the end of its log.
source "$(dirname "$0")/common.sh"
require_launched

if is_running; then
  echo running
elif [[ -f $run/exit ]]; then
  echo "exited $(<"$run/exit")"
else
  echo stopped
fi
tail -n 20 "$run/log"
