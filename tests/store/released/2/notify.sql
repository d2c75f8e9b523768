BEGIN TRANSACTION;
CREATE TABLE deliveries (  -- `target` is a digest of the URL
            target TEXT PRIMARY KEY, number INTEGER NOT NULL, digest_at REAL NOT NULL, sent_at REAL,
            failing_since REAL, error TEXT
        ) WITHOUT ROWID;
INSERT INTO "deliveries" VALUES('5f1c0a9e7b3d2c41',1,1788825600.0,1788825660.0,NULL,NULL);
COMMIT;
PRAGMA user_version = 1;
