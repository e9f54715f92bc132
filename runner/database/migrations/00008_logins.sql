-- +goose Up

-- Subscription logins, by harness.
CREATE TABLE logins (
    name        TEXT PRIMARY KEY,
    version     TEXT NOT NULL,    -- random, and new whenever the tokens change
    sealed      BYTEA NOT NULL,   -- the tokens, as JSON that the vault has sealed
    rejected    BOOLEAN NOT NULL,
    lease_until BIGINT NOT NULL   -- Unix milliseconds until which one owner may refresh
);
