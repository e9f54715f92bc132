#!/usr/bin/env bash
# Checks the Compose file, the workflows and the scripts with their own tools.
# Needs Docker Compose (but no engine), actionlint and ShellCheck.
set -euo pipefail
cd "$(dirname "$0")/.."

compose=(docker compose)
if command -v docker-compose >/dev/null; then
	compose=(docker-compose)
fi
for profile in '' speech cluster '*'; do
	"${compose[@]}" --env-file .env.example --profile "$profile" config --quiet
done
actionlint
shellcheck .ci/run deploy/*.sh deploy/*/*.sh testbed/image/*.sh
