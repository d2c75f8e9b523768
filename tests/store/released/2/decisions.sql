BEGIN TRANSACTION;
CREATE TABLE decisions (  -- only ever added to
            id INTEGER PRIMARY KEY, target TEXT NOT NULL, verdict TEXT NOT NULL, category TEXT,
            who TEXT NOT NULL, at REAL NOT NULL, why TEXT, until REAL, hosts TEXT NOT NULL, grounds TEXT
        );
INSERT INTO "decisions" VALUES(1,'mp3fine1.example','approved','piracy','root',1.79908451470239686971e+09,'a mirror',NULL,'mp3fine1.example','visited 30 s after its client asked for the listed site mp3fine.example; looks like a mirror of mp3fine.example; name resembles piracy sites (mp3)');
INSERT INTO "decisions" VALUES(2,'mp3fine2.example','rejected','piracy','root',1.79908451472951102251e+09,NULL,NULL,'mp3fine2.example','visited 60 s after its client asked for the listed site mp3fine.example; looks like a mirror of mp3fine.example');
INSERT INTO "decisions" VALUES(3,'library.example','allowed',NULL,'root',1.79908451475479865076e+09,NULL,NULL,'',NULL);
COMMIT;
PRAGMA user_version = 1;
