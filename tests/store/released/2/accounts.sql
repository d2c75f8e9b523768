BEGIN TRANSACTION;
CREATE TABLE accounts (
            name TEXT PRIMARY KEY, role TEXT NOT NULL, password_hash TEXT NOT NULL, added REAL NOT NULL
        ) WITHOUT ROWID;
INSERT INTO "accounts" VALUES('helpdesk','reviewer','$argon2id$v=19$m=65536,t=3,p=4$ouXxAjz5xbAfBNw//pDaJw$iFpvy2Z9A2U9SD/T0F5pAAl77i936RfWoCeQwu+bu1c',1.79908451486899900436e+09);
COMMIT;
PRAGMA user_version = 1;
