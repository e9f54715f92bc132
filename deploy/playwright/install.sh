#!/bin/sh
# Installs Playwright beside this file and points it at Debian's Chromium, which
# gets Debian's security updates and exists for every architecture.
#
# A jail inherits no variables, so the command and the modules are small
# wrappers that say where the browser is.
set -eu
cd "$(dirname "$0")"
npm install --prefix . --ignore-scripts --no-audit --no-fund "@playwright/test@$1"
rm -rf /root/.npm

export PLAYWRIGHT_BROWSERS_PATH="$PWD/browsers"
for browser in chromium chromium-headless-shell; do
	expected=$(node -p "require('playwright-core/lib/coreBundle').registry.registry.findExecutable('$browser').executablePath()")
	mkdir -p "$(dirname "$expected")"
	ln -s /usr/lib/chromium/chromium "$expected"
done

# wrap FILE MODULE
wrap() {
	install -D /dev/null "$1"
	cat >"$1" <<-EOF
		#!/usr/bin/env node
		process.env.PLAYWRIGHT_BROWSERS_PATH ??= '$PLAYWRIGHT_BROWSERS_PATH';
		module.exports = require('$PWD/node_modules/$2');
	EOF
}
wrap /usr/local/bin/playwright @playwright/test/cli.js
# require() looks in lib/node last, so a repository's own Playwright wins.
wrap /usr/local/lib/node/playwright/index.js playwright
wrap /usr/local/lib/node/@playwright/test/index.js @playwright/test
