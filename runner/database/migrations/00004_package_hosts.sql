-- +goose Up

-- The hosts that a repository's trusted set-up has used, which the packages
-- policy lets its other jails read.
CREATE TABLE package_hosts (
    repo TEXT NOT NULL,
    host TEXT NOT NULL,
    PRIMARY KEY (repo, host)
);
