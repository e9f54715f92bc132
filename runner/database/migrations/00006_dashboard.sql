-- +goose Up

CREATE TABLE sessions (
    digest     TEXT PRIMARY KEY, -- of the cookie, which is never stored
    login      TEXT NOT NULL,    -- empty for the admin
    token      BYTEA,            -- the person's GitHub token, sealed with the cookie
    rights     TEXT NOT NULL,    -- JSON: may the person write, by readable repository
    checked_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
