#!/usr/bin/env bash
# Builds the image from locally made bases and runs this folder's tests on it.
# Needs root, and Debian's podman, runc, debootstrap and iproute2. Arguments go
# to `go test`. Podman's storage stays in $IMAGE_DIR, for the next run.
set -euo pipefail
cd "$(dirname "$0")/../.."
renice "${NICE:-10}" $$ >/dev/null

dir=${IMAGE_DIR:-${TMPDIR:-/tmp}/moltenhub-image}
mkdir -p "$dir"
podman=(podman --root "$dir/root" --runroot "$dir/run" --runtime runc --cgroup-manager cgroupfs --events-backend file)
# Podman's default limits exceed those of some hosts.
export CONTAINERS_CONF=$dir/containers.conf
cat >"$CONTAINERS_CONF" <<EOF
[containers]
default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=4096:4096"]
log_driver = "k8s-file"
EOF

"${podman[@]}" image exists localhost/base-go || testbed/image/bases.sh "$dir" "${podman[@]}"
# Only Docker's format has a health check.
"${podman[@]}" build --layers --format docker --pull-never --network host --tag moltenhub:local \
	--ulimit nofile=1024:1024 --ulimit nproc=4096:4096 \
	--volume "$(go env GOMODCACHE):$(go env GOMODCACHE)" --volume "$(go env GOCACHE):/var/cache/go-build" \
	--build-arg GO_IMAGE=localhost/base-go --build-arg BASE_IMAGE=localhost/base-node \
	--build-arg EXTRA_APT --build-arg EXTRA_NPM --build-arg EXTRA_GO --build-arg VERSION .

go mod download
# A network of their own keeps Podman's bridge and firewall rules off the host.
CONTAINER_ENGINE=${podman[*]} unshare --net sh -c 'ip link set lo up && exec "$@"' sh \
	go test -tags image -count 1 -timeout 20m -v "$@" ./testbed/image
