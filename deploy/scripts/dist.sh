#!/usr/bin/env bash
# dist.sh VERSION TAGS [OS/ARCH...] packs bin/tailrace into dist/, and a static build for each platform that is named.
set -euo pipefail
version=$1 tags=$2
shift 2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist
mkdir dist "$work/files"

# Only what git tracks, so that no state file or key that lies in deploy/ is shipped.
git ls-files -z LICENSE README.md CHANGELOG.md docs deploy ':!deploy/scripts' ':!*.go' |
  tar -c --null -T - -f - | tar -x -C "$work/files" -f -

pack() {
  local name=tailrace-$version-$1 as_root=(--uid 0 --gid 0)
  [[ $(tar --version) == *GNU* ]] && as_root=(--owner=0 --group=0)
  cp -RP "$work/files" "$work/$name"
  mv "$work/tailrace" "$work/$name/"
  chmod -R u=rwX,go=rX "$work/$name"
  tar -c -z --numeric-owner "${as_root[@]}" -C "$work" -f "dist/$name.tar.gz" "$name"
}

cp bin/tailrace "$work/tailrace"
pack "$(go env GOOS)-$(go env GOARCH)"

for platform; do
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
    go build -tags "$tags" -ldflags "-s -w -X main.version=$version" -o "$work/tailrace" ./cmd/tailrace
  pack "${platform/\//-}-static"
done

cd dist
sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)
"${sum[@]}" ./*.tar.gz | sed 's| \./| |' | tee SHA256SUMS
