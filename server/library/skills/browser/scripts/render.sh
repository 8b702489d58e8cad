#!/usr/bin/env bash
# render.sh URL [SCREENSHOT.png]: prints a page's HTML once its scripts have run, or saves a picture of it.
set -euo pipefail

url=${1:?Usage: render.sh URL [SCREENSHOT.png]}
[[ $url =~ ^(https?|file):// ]] || { echo "Give a URL that starts with http://, https:// or file://." >&2; exit 2; }

browser=$(type -P "${BROWSER:-chromium}" chromium-browser google-chrome | sed -n 1p) || true
[[ $browser ]] || { echo "No Chromium or Chrome was found. Install one, or name it in BROWSER." >&2; exit 2; }

profile=$(mktemp -d)
trap 'rm -rf "$profile"' EXIT

flags=(--headless --disable-gpu --disable-background-networking --disable-component-update --no-first-run
  --user-data-dir="$profile" --window-size=1280,1600 --virtual-time-budget="${WAIT_MS:-5000}" --timeout=60000)
# Chromium's own sandbox cannot start as root, or inside the one that a role already runs in.
if [[ $EUID = 0 || ${HOLDOUT_SANDBOX:-} ]]; then flags+=(--no-sandbox); fi
if [[ ${2:-} ]]; then flags+=(--screenshot="$2"); else flags+=(--dump-dom); fi

"$browser" "${flags[@]}" "$url" 2>"$profile/log" || { tail -n 5 "$profile/log" >&2; exit 1; }
