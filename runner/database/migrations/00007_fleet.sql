-- +goose Up

-- The repositories that the App is installed on.
CREATE TABLE repositories (
    id             BIGINT PRIMARY KEY,
    installation   BIGINT NOT NULL,
    owner          TEXT NOT NULL,
    name           TEXT NOT NULL,
    default_branch TEXT NOT NULL,
    private        BOOLEAN NOT NULL,
    archived       BOOLEAN NOT NULL,
    suspended      BOOLEAN NOT NULL,
    seen_at        BIGINT NOT NULL -- Unix microseconds at which GitHub was asked
);
CREATE INDEX repositories_by_installation ON repositories (installation);

-- JSON: where the repository has gone since the task began. Empty if nowhere.
ALTER TABLE targets ADD COLUMN moved TEXT NOT NULL DEFAULT '';

-- How far an App's delivery log has been read, in Unix microseconds.
CREATE TABLE delivery_cursors (
    app      BIGINT PRIMARY KEY,
    position BIGINT NOT NULL
);
