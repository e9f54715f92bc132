-- +goose Up

-- What a bind token was exchanged for.
CREATE TABLE hub_bindings (
    url      TEXT PRIMARY KEY,
    digest   TEXT NOT NULL, -- of the bind token
    api_base TEXT NOT NULL,
    token    BYTEA NOT NULL -- sealed
);

-- A request from Molten Hub, from before its acknowledgement until after its result.
CREATE TABLE hub_requests (
    key         TEXT PRIMARY KEY,
    hub_task    TEXT NOT NULL, -- the other key by which its sender may cancel it
    ticket      BYTEA NOT NULL, -- JSON: who asked for what, and where the answer goes
    config      BYTEA,          -- until there is a task or a result
    fingerprint TEXT NOT NULL DEFAULT '',
    cancelled   BOOLEAN NOT NULL DEFAULT FALSE,
    result      BYTEA,
    received_at BIGINT NOT NULL,
    closed_at   BIGINT
);
CREATE INDEX hub_requests_by_closing ON hub_requests (closed_at, received_at);
