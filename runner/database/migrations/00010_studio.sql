-- +goose Up

-- The fingerprint of each request that a task took, its first or a later one.
CREATE TABLE requests (
    task_id     TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (task_id, fingerprint)
);
CREATE INDEX requests_by_fingerprint ON requests (fingerprint);

-- How often each library task has been asked for, through any front door.
CREATE TABLE library_uses (
    name TEXT PRIMARY KEY,
    uses BIGINT NOT NULL
);

-- What each person last chose in Studio, by repository.
CREATE TABLE recent_choices (
    login      TEXT NOT NULL, -- empty for the admin
    repository TEXT NOT NULL,
    at         BIGINT NOT NULL,
    document   TEXT NOT NULL,
    PRIMARY KEY (login, repository)
);
