-- +goose Up

-- A switch that the admin flips at run time is on while it has a row.
CREATE TABLE switches (
    name TEXT PRIMARY KEY
);

-- The tasks that were let in during the last hour.
CREATE TABLE admissions (
    task_id   TEXT PRIMARY KEY,
    requester TEXT NOT NULL,
    at        BIGINT NOT NULL
);
CREATE INDEX admissions_by_requester ON admissions (requester);

CREATE INDEX usage_by_day ON usage (day);
