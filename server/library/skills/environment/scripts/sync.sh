#!/usr/bin/env bash
# sync.sh NAME: copies the files that git does not ignore, so that later edits cannot disturb the run.
source "$(dirname "$0")/common.sh"

[[ ! -f $run/pid ]] || fail "$name was already launched. Choose another name."
rm -rf "$run"
mkdir -p "$run/code" "$run/results"
echo '*' >"$runs/.gitignore"

git ls-files -z --cached --others --exclude-standard |
  while IFS= read -r -d '' file; do
    if [[ -e $file || -L $file ]]; then printf './%s\0' "$file"; fi
  done |
  tar -c -f - --null -T - | tar -x -f - -C "$run/code"
