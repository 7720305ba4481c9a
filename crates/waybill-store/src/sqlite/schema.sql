-- Each `record` is checksummed and complete. The other columns repeat what SQL must see.

-- `blobs` is the 16-byte ids of the blobs that the record refers to, or NULL.
CREATE TABLE messages (key INTEGER PRIMARY KEY, holders INTEGER, blobs BLOB, record BLOB);

-- `key` is queue << 47 | position.
CREATE TABLE ready (key INTEGER PRIMARY KEY, id INTEGER, version INTEGER, record BLOB);

CREATE TABLE history (key INTEGER PRIMARY KEY, version INTEGER, retired INTEGER, record BLOB);

-- `shelved` is what a retired record adds to its shelf's bytes.
CREATE TABLE aside (
    key INTEGER PRIMARY KEY, version INTEGER, queue INTEGER, state INTEGER, at INTEGER,
    retired INTEGER, shelved INTEGER, record BLOB
);
CREATE INDEX aside_in_order ON aside (queue, state, at);
CREATE INDEX aside_retired ON aside (retired) WHERE retired IS NOT NULL;

CREATE TABLE guarded (
    space INTEGER, queue INTEGER, key TEXT, version INTEGER, retired INTEGER, shelved INTEGER,
    record BLOB, PRIMARY KEY (space, queue, key)
) WITHOUT ROWID;
CREATE INDEX guarded_retired ON guarded (retired) WHERE retired IS NOT NULL;

CREATE TABLE log (key INTEGER PRIMARY KEY, retired INTEGER, record BLOB);

CREATE TABLE staged (key INTEGER PRIMARY KEY, stage INTEGER, record BLOB);
CREATE INDEX staged_in_order ON staged (stage);

CREATE TABLE blobs (id BLOB PRIMARY KEY, refs INTEGER) WITHOUT ROWID;

-- Tallies and the store's own counters share a table so that a commit writes one page for both.
-- `cause` is 0 where there is none.
CREATE TABLE counters (
    key INTEGER, label TEXT, cause INTEGER, value INTEGER, PRIMARY KEY (key, label, cause)
) WITHOUT ROWID;
