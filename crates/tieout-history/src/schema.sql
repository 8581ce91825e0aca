-- Format 1. `PRAGMA user_version` holds the format.
CREATE TABLE tests (
    id INTEGER PRIMARY KEY,
    file TEXT NOT NULL,       -- in its checkout, or else from the history, with forward slashes
    name TEXT NOT NULL,       -- without the case
    "case" TEXT NOT NULL,     -- empty if there is none
    at TEXT NOT NULL,         -- when it ended, in UTC
    verdict TEXT NOT NULL,    -- pass, warn, fail or error
    seconds REAL NOT NULL,
    accepted INTEGER NOT NULL -- 1 if what is usual starts anew here
);
CREATE INDEX tests_by_name ON tests (file, name, "case");

CREATE TABLE steps (
    id INTEGER PRIMARY KEY,
    test INTEGER NOT NULL REFERENCES tests,
    name TEXT NOT NULL,
    verdict TEXT NOT NULL
);
CREATE INDEX steps_by_test ON steps (test, name);

CREATE TABLE metrics (
    step INTEGER NOT NULL REFERENCES steps,
    name TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (step, name)
) WITHOUT ROWID;
