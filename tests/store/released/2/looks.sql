BEGIN TRANSACTION;
CREATE TABLE looks (  -- `people` is JSON: an address and a user for each, '' for none, and both '' if forgotten
            id INTEGER PRIMARY KEY, at REAL NOT NULL, account TEXT NOT NULL, page TEXT NOT NULL, people TEXT NOT NULL
        );
INSERT INTO "looks" VALUES(1,1788826000.0,'safeguarding','client','[["10.0.0.7", "asha"]]');
COMMIT;
PRAGMA user_version = 1;
