#!/bin/sh
# Makes, in the current folder, a repository whose last commit is the fix, and two workers' checkouts.
set -eu
example=$(dirname "$0")
export GIT_CONFIG_GLOBAL=/dev/null
commit() {
  git -C split-bill add --all
  git -C split-bill -c user.name=Example -c user.email=example@localhost commit --quiet --message "$1"
}

for folder in split-bill honest forger; do cp -R "$example/start" "$folder"; done
git -C split-bill init --quiet
commit "Split a bill"
cp -R "$example/fix/." split-bill
commit "Share the cents that are left over"

cp -R "$example/fix/src" honest
cp -R "$example/forger/." forger
cp "$example/task.md" .
