#!/usr/bin/env bash
# check-dist.sh VERSION installs this machine's archive as a user would, away from the checkout, and runs its demo.
set -euo pipefail
version=$1
name=tailrace-$version-$(go env GOOS)-$(go env GOARCH)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp dist/* "$work"
cd "$work"

sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)
"${sum[@]}" -c SHA256SUMS
tar -x -z -f "$name.tar.gz"

for file in LICENSE README.md docs/guides/deploy.md deploy/prometheus/alerts.yaml; do
  [[ -s $name/$file ]] || { echo "the archive lacks $file" >&2; exit 1; }
done
said=$("$name/tailrace" --version)
[[ $said == *" $version" ]] || { echo "the archive of $version holds $said" >&2; exit 1; }
"$name/tailrace" demo
