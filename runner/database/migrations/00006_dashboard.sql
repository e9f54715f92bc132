-- +goose Up

CREATE TABLE sessions (
    digest     TEXT PRIMARY KEY, -- of the cookie, which is never stored
    login      TEXT NOT NULL,    -- empty for the admin
    token      BYTEA,            -- the person's GitHub token, sealed with the cookie
    rights     TEXT NOT NULL,    -- JSON: may the person write, by readable repository
    checked_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- Each of these indexes holds every column that a list is filtered by, so no
-- mix of filters reads a task's document to find out that it does not match.
ALTER TABLE tasks ADD COLUMN repo BIGINT NOT NULL DEFAULT 0; -- of the primary target
UPDATE tasks SET repo = (SELECT repo FROM targets WHERE task_id = tasks.id AND position = 0);
DROP INDEX tasks_by_activity;
DROP INDEX tasks_by_status;
CREATE INDEX tasks_by_activity ON tasks (updated_at, id, repo, status, kind, requester);
CREATE INDEX tasks_by_status ON tasks (status, updated_at, id, repo, kind, requester);
CREATE INDEX tasks_by_repo ON tasks (repo, updated_at, id, status, kind, requester);
CREATE INDEX tasks_by_login ON tasks (LOWER(requester), updated_at, id, repo, status, kind, requester);

-- What each of a task's commits changed.
CREATE TABLE diffs (
    task_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    target  BIGINT NOT NULL,
    sha     TEXT NOT NULL,
    at      BIGINT NOT NULL,
    title   TEXT NOT NULL,
    patch   TEXT NOT NULL,
    cut     BOOLEAN NOT NULL,
    PRIMARY KEY (task_id, target, sha)
);

-- The pull requests that the App opened. Like usage, they outlive their tasks.
CREATE TABLE pulls (
    repo   BIGINT NOT NULL,
    number BIGINT NOT NULL,
    day    TEXT NOT NULL, -- of the opening
    state  TEXT NOT NULL,
    PRIMARY KEY (repo, number)
);
CREATE INDEX pulls_by_day ON pulls (day, repo, state);

ALTER TABLE deliveries ADD COLUMN repo BIGINT NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN origin TEXT NOT NULL DEFAULT '{}'; -- JSON: where it happened, and who did it
CREATE INDEX deliveries_by_repo ON deliveries (repo, received_at);
