-- +goose Up

-- A task is one JSON document. The other columns repeat what is searched by.
CREATE TABLE tasks (
    id         TEXT PRIMARY KEY,
    version    BIGINT NOT NULL,
    reported   BIGINT NOT NULL DEFAULT 0, -- the version that GitHub shows
    kind       TEXT NOT NULL,
    status     TEXT NOT NULL,
    requester  TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    document   TEXT NOT NULL
);
CREATE INDEX tasks_by_activity ON tasks (updated_at);
CREATE INDEX tasks_by_status ON tasks (status, updated_at);
CREATE INDEX tasks_by_requester ON tasks (requester, created_at);

CREATE TABLE targets (
    task_id      TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    position     BIGINT NOT NULL,
    installation BIGINT NOT NULL,
    repo         BIGINT NOT NULL,
    issue        BIGINT NOT NULL,
    pull         BIGINT NOT NULL,
    head         TEXT NOT NULL,
    active       BOOLEAN NOT NULL,
    PRIMARY KEY (task_id, position)
);
CREATE INDEX targets_by_issue ON targets (repo, issue);
CREATE INDEX targets_by_pull ON targets (repo, pull);
CREATE INDEX targets_by_head ON targets (repo, head, active);
CREATE INDEX targets_by_installation ON targets (installation, active);

-- Every order that was accepted. Those that joined a task keep their text
-- here until its worker takes them into the document.
CREATE TABLE orders (
    key      TEXT PRIMARY KEY,
    task_id  TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    position BIGINT NOT NULL, -- in the task's orders; -1 for a retry
    document TEXT NOT NULL
);
CREATE INDEX orders_by_task ON orders (task_id, position);

CREATE TABLE artifacts (
    task_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    name    TEXT NOT NULL,
    data    BYTEA NOT NULL,
    PRIMARY KEY (task_id, name)
);

CREATE TABLE events (
    task_id   TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    seq       BIGINT NOT NULL,
    at        BIGINT NOT NULL,
    kind      TEXT NOT NULL,
    text      TEXT NOT NULL,
    exit_code BIGINT NOT NULL,
    PRIMARY KEY (task_id, seq)
);

-- The comments and check runs that show a task on GitHub.
CREATE TABLE posts (
    task_id   TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    slot      TEXT NOT NULL,
    github_id BIGINT NOT NULL,
    digest    TEXT NOT NULL,
    phase     TEXT NOT NULL,
    at        BIGINT NOT NULL,
    PRIMARY KEY (task_id, slot)
);

CREATE TABLE ledgers (
    repo       BIGINT NOT NULL,
    pull       BIGINT NOT NULL,
    document   TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (repo, pull)
);

-- Usage has no reference to tasks, because it outlives them.
CREATE TABLE usage (
    task_id      TEXT NOT NULL,
    day          TEXT NOT NULL, -- UTC, as 2006-01-02
    model        TEXT NOT NULL,
    step         TEXT NOT NULL,
    installation BIGINT NOT NULL,
    repo         BIGINT NOT NULL,
    repository   TEXT NOT NULL,
    requester    TEXT NOT NULL,
    input        BIGINT NOT NULL,
    cached_input BIGINT NOT NULL,
    output       BIGINT NOT NULL,
    PRIMARY KEY (task_id, day, model, step)
);
CREATE INDEX usage_by_repo ON usage (repo, day);
CREATE INDEX usage_by_installation ON usage (installation, day);
