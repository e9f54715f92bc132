#!/usr/bin/env bash
# Makes stand-ins for the Dockerfile's two bases on a machine that cannot pull
# images: Debian from debootstrap, with this machine's Node, Go and certificate
# authorities. Needs root.
#
# Usage: bases.sh DIR PODMAN...
set -euo pipefail
root=$1/base
shift

[ -x "$root/usr/bin/apt-get" ] && [ ! -d "$root/debootstrap" ] || debootstrap --variant=minbase trixie "$root"
rm -f "$root"/var/cache/apt/archives/*.deb

node=$(node -p process.execPath)
install -D "$node" "$root/usr/local/bin/node"
mkdir -p "$root"/usr/local/{lib/node_modules,share/ca-certificates}
cp -aT "$(dirname "$(readlink -f "$(command -v npm)")")/.." "$root/usr/local/lib/node_modules/npm"
for program in npm npx; do
	ln -sf "../lib/node_modules/npm/bin/$program-cli.js" "$root/usr/local/bin/$program"
done
cp -aT /usr/local/share/ca-certificates "$root/usr/local/share/ca-certificates"
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
# The official image has this account.
grep -q '^node:' "$root/etc/passwd" || chroot "$root" useradd --uid 1000 node

path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
tar -C "$root" -c . | "$@" import --quiet --change "ENV PATH=$path" \
	--change "ENV NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt" - localhost/base-node

# The build mounts this machine's Go caches at these paths.
"$@" build --quiet --pull-never --network host --tag localhost/base-go --file - "$(go env GOROOT)" <<EOF
FROM localhost/base-node
COPY . /usr/local/go
ENV PATH=/usr/local/go/bin:$path GOMODCACHE=$(go env GOMODCACHE) GOCACHE=/var/cache/go-build
EOF
