-- +goose Up
CREATE TABLE queue_keys (
    key         TEXT PRIMARY KEY,
    lane        TEXT NOT NULL,
    wake_lane   TEXT NOT NULL,                  -- the lane that the latest wake named
    state       TEXT NOT NULL,                  -- parked, ready or running
    epoch       BIGINT,                         -- id of the one River job that may run the key; NULL while parked
    due_at      BIGINT,                         -- Unix microseconds of the earliest wake that no run has yet answered
    interrupted BOOLEAN NOT NULL DEFAULT FALSE,
    failures    BIGINT NOT NULL DEFAULT 0       -- failed runs in a row
);
CREATE INDEX queue_keys_due ON queue_keys (due_at) WHERE state = 'parked';
CREATE INDEX queue_keys_epoch ON queue_keys (epoch) WHERE epoch IS NOT NULL;
