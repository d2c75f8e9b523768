BEGIN TRANSACTION;
CREATE TABLE accounts (
            name TEXT PRIMARY KEY, role TEXT NOT NULL, password_hash TEXT NOT NULL, added REAL NOT NULL
        ) WITHOUT ROWID;
INSERT INTO "accounts" VALUES('helpdesk','reviewer','$argon2id$v=19$m=65536,t=3,p=4$21anoWabn85JOMKqR0awUA$ZS2bQqzlsYR0gK9G+mAcuC2WH06eyfBDwyDs+Xgd5Kk',1.79908232999838519098e+09);
COMMIT;
PRAGMA user_version = 1;
