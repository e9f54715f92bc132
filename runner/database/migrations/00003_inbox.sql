-- +goose Up

-- Webhook deliveries that may matter, stored before they are acknowledged.
CREATE TABLE deliveries (
    guid        TEXT PRIMARY KEY,
    event       TEXT NOT NULL,
    stream      TEXT NOT NULL,             -- deliveries of one stream are handled in order
    position    BIGINT NOT NULL,           -- among the stream's pending deliveries
    payload     BYTEA,                     -- NULL once handled
    received_at BIGINT NOT NULL,           -- Unix microseconds
    state       TEXT NOT NULL,             -- pending, done, ignored or failed
    attempts    BIGINT NOT NULL DEFAULT 0, -- that ended in a transient failure
    due_at      BIGINT NOT NULL DEFAULT 0, -- Unix microseconds of the next attempt
    act         TEXT NOT NULL DEFAULT '',  -- names what a person did, whichever delivery told of it
    action      TEXT NOT NULL DEFAULT '',
    reason      TEXT NOT NULL DEFAULT '',
    task_id     TEXT NOT NULL DEFAULT ''
);
CREATE INDEX deliveries_pending ON deliveries (stream, position) WHERE state = 'pending';
CREATE INDEX deliveries_by_act ON deliveries (act) WHERE state = 'done';
CREATE INDEX deliveries_by_age ON deliveries (received_at);
