#!/usr/bin/env bash
# Builds the release archives and their checksums in dist/. The same commit and
# version of Go give the same bytes.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ! ${1:-} =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]]; then
	echo "usage: $0 vMAJOR.MINOR.PATCH[-PRERELEASE] [OS/ARCH...]" >&2
	exit 2
fi
version=$1
shift
# The jail needs Linux.
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf dist
mkdir dist
committed=$(git log -1 --format=%ct)

for platform; do
	name=moltenhub_${version#v}_${platform/\//_}
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -trimpath -o "$stage/$name/" \
		-ldflags "-s -w -X github.com/moltenhub-app/moltenhub/app.release=$version" .
	git archive HEAD LICENSE ':(glob)*.md' docs app.yml config.yml deploy/moltenhub.service | tar -x -C "$stage/$name"
	# The versions of the agent CLIs that this release was tested with.
	git archive --prefix agents/ HEAD:testbed/tools/agents | tar -x -C "$stage/$name"
	tar --create --directory "$stage" --sort name --owner 0 --group 0 --numeric-owner \
		--mode u=rwX,go=rX --mtime "@$committed" "$name" | gzip --no-name >"dist/$name.tar.gz"
done

cd dist
sha256sum -- *.tar.gz | tee checksums.txt
