#!/usr/bin/env bash
# stop.sh NAME: ends the run and whatever it started. It gets five seconds to end by itself.
source "$(dirname "$0")/common.sh"
require_launched
is_running || exit 0

group=-$(<"$run/pid")
kill -TERM -- "$group" 2>/dev/null || exit 0
for _ in {1..50}; do
  kill -0 -- "$group" 2>/dev/null || exit 0
  sleep 0.1
done
kill -KILL -- "$group" 2>/dev/null || true
