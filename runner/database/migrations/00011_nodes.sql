-- +goose Up

-- Whose work a key is, in a lane that is shared fairly.
ALTER TABLE queue_keys ADD COLUMN party TEXT NOT NULL DEFAULT '';

-- What a lone server keeps in files of its data directory.
CREATE TABLE secrets (
    name   TEXT PRIMARY KEY,
    sealed BYTEA NOT NULL
);

-- When a node last began a chore that one does for all.
CREATE TABLE chores (
    name     TEXT PRIMARY KEY,
    begun_at BIGINT NOT NULL -- Unix microseconds
);

-- The repositories that the App has lost, whose copies every node deletes.
CREATE TABLE removals (
    repo     BIGINT PRIMARY KEY,
    position BIGINT NOT NULL
);
CREATE INDEX removals_in_order ON removals (position);
