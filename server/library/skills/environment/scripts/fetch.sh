#!/usr/bin/env bash
# fetch.sh NAME FOLDER: copies the run's log and results, as far as they have got.
source "$(dirname "$0")/common.sh"
require_launched

[[ ${2:-} ]] || fail "Give the folder to copy into after the name."
mkdir -p -- "$2"
cp -R -- "$run/log" "$run/results" "$2"
