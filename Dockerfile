# Both bases are Debian. GO_IMAGE has Go in /usr/local/go, and BASE_IMAGE has
# Node and npm in /usr/local. docs/docker.md lists the other arguments.
ARG GO_IMAGE=golang:1.26-trixie
ARG BASE_IMAGE=node:24-trixie-slim

FROM ${GO_IMAGE} AS go

FROM go AS extra-go
ARG EXTRA_GO=""
RUN set -euf; mkdir /out; \
    for package in $EXTRA_GO; do CGO_ENABLED=0 GOBIN=/out go install "$package"; done

FROM go AS build
WORKDIR /src
COPY . .
ARG VERSION=""
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -o /out/moltenhub \
    -ldflags "-s -w -X github.com/moltenhub-app/moltenhub/app.release=$VERSION" .

# A jail sees /usr and little else of the image, so every tool goes there.
FROM ${BASE_IMAGE}

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        build-essential ca-certificates chromium curl fonts-liberation git jq openssh-client \
        pkg-config python-is-python3 python3-dev python3-pip python3-venv tini unzip xz-utils \
    && rm -rf /var/lib/apt/lists/*

COPY --from=go /usr/local/go /usr/local/go

ARG PLAYWRIGHT_VERSION=1.64.1
COPY deploy/playwright /usr/local/lib/playwright
RUN /usr/local/lib/playwright/install.sh "$PLAYWRIGHT_VERSION"

# The agent CLIs are those that the tests run. Claude Code's install script
# puts its binary in place; no other package's script runs.
COPY testbed/tools/agents/package.json testbed/tools/agents/package-lock.json /usr/local/lib/agents/
RUN cd /usr/local/lib/agents \
    && npm ci --ignore-scripts --no-audit --no-fund \
    && npm rebuild @anthropic-ai/claude-code \
    && ln -s "$PWD"/node_modules/.bin/* /usr/local/go/bin/* /usr/local/bin/ \
    && rm -rf /root/.npm

ARG EXTRA_APT=""
ARG EXTRA_NPM=""
RUN set -euf; \
    if [ -n "$EXTRA_APT" ]; then \
        apt-get update; \
        DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $EXTRA_APT; \
    fi; \
    if [ -n "$EXTRA_NPM" ]; then npm install --global --no-audit --no-fund $EXTRA_NPM; fi; \
    rm -rf /var/lib/apt/lists /root/.npm

# ssh, which pushes to remotes off GitHub, finds its keys through the account.
RUN if getent passwd 1000; then userdel "$(id -nu 1000)"; fi \
    && groupadd --non-unique --gid 1000 moltenhub \
    && useradd --uid 1000 --gid 1000 --home-dir /workspace/home --shell /bin/bash moltenhub \
    && install -d -o 1000 -g 1000 /workspace /workspace/config /workspace/home

COPY --from=extra-go /out/ /usr/local/bin/
COPY --from=build /out/moltenhub /usr/local/bin/

ENV MOLTENHUB_ADDRESS=0.0.0.0 \
    MOLTENHUB_PORT=7777 \
    MOLTENHUB_DATA_DIR=/workspace/data
USER 1000:1000
# config.yml is read from the working directory.
WORKDIR /workspace/config
VOLUME /workspace
EXPOSE 7777
HEALTHCHECK --interval=15s --timeout=5s --start-period=1m \
    CMD curl --fail --silent --show-error --noproxy '*' "http://127.0.0.1:$MOLTENHUB_PORT/healthz"

# tini reaps the processes that a killed git or jail leaves behind.
ENTRYPOINT ["tini", "--", "moltenhub"]
CMD ["start"]
