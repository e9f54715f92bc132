# docs/docker.md is the manual. Variables come from .env; see .env.example.
name: moltenhub

x-environment: &environment
  # The same port inside and out, so that the printed set-up link works.
  MOLTENHUB_PORT: ${MOLTENHUB_PORT:-7777}
  # A password for PostgreSQL moves every node from SQLite to the cluster's database.
  MOLTENHUB_DATABASE_URL: ${MOLTENHUB_DATABASE_URL:-${POSTGRES_PASSWORD:+postgres://moltenhub@postgres/moltenhub}}
  PGPASSWORD: ${POSTGRES_PASSWORD:-}
  MOLTENHUB_SECRET_KEY: ${MOLTENHUB_SECRET_KEY:-}
  WHISPER_SPEECH_HOST: ${WHISPER_SPEECH_HOST:-faster-whisper}

x-node: &node
  image: ${MOLTENHUB_IMAGE:-moltenhub:local}
  env_file:
    - path: .env
      required: false
  environment: *environment
  restart: unless-stopped
  # Longer than server.shutdown_grace (1m), after which work is still saved.
  stop_grace_period: ${MOLTENHUB_STOP_GRACE:-90s}
  read_only: true
  tmpfs:
    - /tmp:mode=1777
  cap_drop: [ALL]
  security_opt:
    - no-new-privileges:true
    # Each task runs in a jail made of unprivileged namespaces, which needs these three.
    # Docker's seccomp profile refuses new namespaces, mount and pivot_root.
    - seccomp=unconfined
    # Docker's AppArmor profile refuses mount, even in a namespace of one's own.
    - apparmor=unconfined
    # The kernel refuses the jail a /proc of its own while parts of the container's are covered.
    - systempaths=unconfined
  logging: &logging
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

services:
  moltenhub:
    <<: *node
    build:
      context: .
      args: [GO_IMAGE, BASE_IMAGE, EXTRA_APT, EXTRA_NPM, EXTRA_GO]
    # This service is restarted whenever it ends, which would repeat a task.
    command: [start, --no-task]
    ports:
      - ${MOLTENHUB_PUBLISH:-127.0.0.1}:${MOLTENHUB_PORT:-7777}:${MOLTENHUB_PORT:-7777}
    volumes:
      - workspace:/workspace
      - &config ${MOLTENHUB_CONFIG_DIR:-./.moltenhub}:/workspace/config:ro
    depends_on:
      postgres: {condition: service_healthy, required: false}

  # More nodes beside the one above. Each has a volume of its own, for mirrors and caches.
  node:
    <<: *node
    profiles: [cluster]
    # The image is the one that the first node built or pulled.
    pull_policy: never
    command: [serve]
    deploy:
      replicas: ${MOLTENHUB_NODES:-2}
    volumes:
      - /workspace
      - *config
    depends_on:
      moltenhub: {condition: service_healthy}
      postgres: {condition: service_healthy}

  postgres:
    profiles: [cluster]
    image: ${POSTGRES_IMAGE:-postgres:17}
    environment:
      POSTGRES_USER: moltenhub
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-} # it refuses to start without one
    user: postgres
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    shm_size: 256m
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that creates the database listens on a socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, moltenhub]
      interval: 3s
      start_period: 1m
    restart: unless-stopped
    logging: *logging

  # Dictation, over the Wyoming protocol on port 10300.
  faster-whisper:
    profiles: [speech]
    image: ${WHISPER_IMAGE:-rhasspy/wyoming-whisper:3.8.1}
    command: [--model, "${WHISPER_MODEL:-base-int8}"]
    expose: ["10300"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    volumes:
      - speech:/data
    restart: unless-stopped
    # It would log every transcript.
    logging: {driver: none}

volumes:
  workspace:
  postgres:
  speech:
