#!/usr/bin/env bash
# Tries a folder of environment scripts from an empty folder: one run must finish and hand back its
# results while another is still going, and that other must then stop when told.
set -u
scripts=$1
long=trial-long-$RANDOM$RANDOM
short=trial-short-$RANDOM$RANDOM

fail() {
  echo "$1" >&2
  bash "$scripts/stop.sh" "$long" >/dev/null 2>&1
  exit 1
}

step() {
  bash "$scripts/$1.sh" "${@:2}" >&2 || fail "$1.sh failed for the run $2."
}

state() {
  bash "$scripts/check.sh" "$1" | sed -n 1p
}

git init -q . && echo "$short" >marker.txt || fail "git is needed."

step sync "$long"
step sync "$short"
step launch "$long" sleep 3600
step launch "$short" sh -c 'cp marker.txt "$RESULTS/copy.txt" && echo finished && exit 3'

while [[ $(state "$short") = running ]]; do sleep 0.1; done
[[ $(state "$short") = "exited 3" ]] || fail "check.sh did not print 'exited 3' for a run that did so."

step fetch "$short" fetched
cmp -s marker.txt fetched/results/copy.txt || fail "fetch.sh did not bring back a result made from the synced code."
grep -q finished fetched/log || fail "fetch.sh did not bring back the run's output."

[[ $(state "$long") = running ]] || fail "The first run did not go on beside the second."
step stop "$long"
[[ $(state "$long") =~ ^(stopped|exited) ]] || fail "stop.sh did not end the run."
