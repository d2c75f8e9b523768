BEGIN TRANSACTION;
CREATE TABLE alerts (
            number INTEGER PRIMARY KEY AUTOINCREMENT, start INTEGER NOT NULL, client TEXT NOT NULL, user TEXT,
            site TEXT NOT NULL, severity TEXT NOT NULL, listed INTEGER NOT NULL, line TEXT NOT NULL
        );
INSERT INTO "alerts" VALUES(1,1788825600000,'10.0.0.7','asha','mp3fine.example','info',1,'{"id": "3c27162ee09757f1f28dab07", "time": "2026-09-08T00:00:00Z", "client": "10.0.0.7", "user": "asha", "host": "www.mp3fine.example", "ip": null, "site": "mp3fine.example", "inferred": false, "outcome": "denied", "severity": "info", "detected_by": ["blocklist"], "scores": {"bpn": 0.981134, "detectors": null}, "category": "piracy", "reason": "mp3fine.example is on the piracy blocklist and was refused by the proxy"}');
CREATE TABLE bookmarks (id TEXT PRIMARY KEY, bookmark TEXT NOT NULL);
INSERT INTO "bookmarks" VALUES('cc5dc61ba303138d.0','{"id": "cc5dc61ba303138d.0", "opening": "cc5dc61ba303138d", "path": "/srv/logs/0.w3c", "offset": 732, "size": 732, "marks": [[128, "2b52a26ad90178ce"], [160, "c9e26a9a0895ea61"], [200, "f6a1dbe1db303707"], [250, "34498256dd57c50f"], [312, "e35a53bcd6ecce97"], [390, "90b7230c16a6ec39"], [488, "f1c5683bca3a75ad"], [610, "f698c654223c1b16"], [732, "4384046350f5e9e5"]], "context": "[\"W3C\", \"c-ip\\tcs-username\\tc-agent\\tdate\\ttime\\tcs-referred\\tr-ip\\tr-port\\ttime-taken\\tsc-bytes\\tcs-bytes\\tcs-protocol\\ts-operation\\tcs-uri\\tcs-mime-type\\tsc-status\\taction\", null, null, true]", "mid_line": false, "history_end": 0}');
CREATE TABLE clients (  -- '' for no user
            id INTEGER PRIMARY KEY AUTOINCREMENT, address TEXT NOT NULL, user TEXT NOT NULL, last_seen INTEGER NOT NULL,
            UNIQUE (address, user)
        );
INSERT INTO "clients" VALUES(1,'10.0.0.7','asha',1788825600000);
CREATE TABLE counts (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO "counts" VALUES('alerts',1);
INSERT INTO "counts" VALUES('destinations',4);
INSERT INTO "counts" VALUES('lines_read',4);
INSERT INTO "counts" VALUES('lines_rejected',0);
INSERT INTO "counts" VALUES('losses',0);
INSERT INTO "counts" VALUES('over_limits',0);
CREATE TABLE destinations (  -- '' for no host or address; once as allowed and once as not
            id INTEGER PRIMARY KEY AUTOINCREMENT, host TEXT NOT NULL, allowed INTEGER NOT NULL, ip TEXT NOT NULL,
            first_seen INTEGER NOT NULL, bpn REAL, detectors REAL,
            UNIQUE (host, allowed, ip)
        );
INSERT INTO "destinations" VALUES(1,'www.mp3fine.example',0,'',1788825600000,9.81133694072896855864e-01,NULL);
INSERT INTO "destinations" VALUES(2,'mp3fine1.example',1,'203.0.113.9',1788825630000,9.81351503239817457568e-01,NULL);
INSERT INTO "destinations" VALUES(3,'mp3fine2.example',1,'203.0.113.9',1788825660000,9.78364749994446114556e-01,NULL);
INSERT INTO "destinations" VALUES(4,'mp3fine3.example',1,'203.0.113.9',1788825690000,9.78645164406855783134e-01,NULL);
CREATE TABLE evidence (  -- one site in one window
            client INTEGER NOT NULL, trigger_site INTEGER NOT NULL, trigger_start INTEGER NOT NULL, cause TEXT NOT NULL,
            site INTEGER NOT NULL, destination INTEGER NOT NULL, start INTEGER NOT NULL, last INTEGER NOT NULL,
            requests INTEGER NOT NULL, downloaded INTEGER NOT NULL, opened INTEGER NOT NULL, inferred INTEGER NOT NULL,
            pause INTEGER NOT NULL, parts INTEGER NOT NULL, searched_at INTEGER,
            candidate INTEGER NOT NULL,  -- or else it is kept only for the window's timeline
            provisional INTEGER NOT NULL  -- from visits that have yet to settle
        );
INSERT INTO "evidence" VALUES(1,1,1788825600000,'listed',2,2,1788825630000,1788825630000,1,20000,1,0,30000,0,NULL,1,1);
INSERT INTO "evidence" VALUES(1,1,1788825600000,'listed',3,3,1788825660000,1788825660000,1,20000,1,0,30000,0,NULL,1,1);
INSERT INTO "evidence" VALUES(1,1,1788825600000,'listed',4,4,1788825690000,1788825690000,1,20000,1,0,30000,0,NULL,1,1);
CREATE TABLE malicious (  -- what the proxy refused as such; '' for no user
            hour INTEGER, client TEXT, user TEXT, site TEXT, category TEXT, times INTEGER NOT NULL,
            PRIMARY KEY (hour, client, user, site, category)
        ) WITHOUT ROWID;
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "notes" VALUES('allowlist_digest','"b8e1dda3ac0aa3820ad2990b"');
INSERT INTO "notes" VALUES('history_start','1788825600000');
INSERT INTO "notes" VALUES('log_time','1788825630000');
INSERT INTO "notes" VALUES('open_windows','1');
INSERT INTO "notes" VALUES('rejected_shares','{"replay": [4.0, 0.0]}');
CREATE TABLE proposals (  -- derived from the evidence; `proposal` is JSON
            target TEXT PRIMARY KEY, site INTEGER NOT NULL, confidence REAL NOT NULL, proposal TEXT NOT NULL
        );
INSERT INTO "proposals" VALUES('mp3fine1.example',2,0.992,'{"target": "mp3fine1.example", "confidence": 0.992, "category": "piracy", "status": "pending", "reason": "visited 30 s after its client asked for the listed site mp3fine.example; looks like a mirror of mp3fine.example; name resembles piracy sites (mp3)", "clients": 1, "first_seen": "2026-09-08T00:00:30Z", "last_seen": "2026-09-08T00:00:30Z", "downloaded": 20000, "site": "mp3fine1.example", "brand": "mpfine", "trigger": "mp3fine.example", "hosts": ["mp3fine1.example"], "addresses": ["203.0.113.9"], "inferred": false, "score": 0.981352}');
INSERT INTO "proposals" VALUES('mp3fine2.example',3,0.989,'{"target": "mp3fine2.example", "confidence": 0.989, "category": "piracy", "status": "pending", "reason": "visited 60 s after its client asked for the listed site mp3fine.example; looks like a mirror of mp3fine.example; name resembles piracy sites (mp3)", "clients": 1, "first_seen": "2026-09-08T00:01:00Z", "last_seen": "2026-09-08T00:01:00Z", "downloaded": 20000, "site": "mp3fine2.example", "brand": "mpfine", "trigger": "mp3fine.example", "hosts": ["mp3fine2.example"], "addresses": ["203.0.113.9"], "inferred": false, "score": 0.978365}');
INSERT INTO "proposals" VALUES('mp3fine3.example',4,0.988,'{"target": "mp3fine3.example", "confidence": 0.988, "category": "piracy", "status": "pending", "reason": "visited 2 min after its client asked for the listed site mp3fine.example; looks like a mirror of mp3fine.example; name resembles piracy sites (mp3)", "clients": 1, "first_seen": "2026-09-08T00:01:30Z", "last_seen": "2026-09-08T00:01:30Z", "downloaded": 20000, "site": "mp3fine3.example", "brand": "mpfine", "trigger": "mp3fine.example", "hosts": ["mp3fine3.example"], "addresses": ["203.0.113.9"], "inferred": false, "score": 0.978645}');
CREATE TABLE recent (segment INTEGER NOT NULL, visits BLOB NOT NULL);
INSERT INTO "recent" VALUES(0,X'0080507EA0010000204E00000000000001000000010000000100000001000100010130F5507EA0010000204E000000000000010000000200000002000000010100000000606A517EA0010000204E00000000000001000000030000000300000001010000000090DF517EA0010000204E000000000000010000000400000004000000010100000000');
CREATE TABLE served (  -- by listed sites, in the hour that starts at `hour`
            hour INTEGER, entry TEXT, category TEXT, bytes REAL NOT NULL, PRIMARY KEY (hour, entry, category)
        ) WITHOUT ROWID;
CREATE TABLE sites (
            id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,
            first_seen INTEGER, last_seen INTEGER NOT NULL, suspected_at INTEGER, flagged_at INTEGER,
            refused_at INTEGER NOT NULL DEFAULT 0,  -- when the proxy last refused one of its pages
            requests INTEGER NOT NULL DEFAULT 0, opened INTEGER NOT NULL DEFAULT 0, refused INTEGER NOT NULL DEFAULT 0,
            inside INTEGER NOT NULL DEFAULT 0, outside_clients INTEGER NOT NULL DEFAULT 0, early_clients INTEGER NOT NULL DEFAULT 0  -- bit sets
        );
INSERT INTO "sites" VALUES(1,'mp3fine.example',NULL,1788825600000,NULL,NULL,0,0,0,0,0,0,0);
INSERT INTO "sites" VALUES(2,'mp3fine1.example',NULL,1788825630000,NULL,NULL,0,0,0,0,0,0,0);
INSERT INTO "sites" VALUES(3,'mp3fine2.example',NULL,1788825660000,NULL,NULL,0,0,0,0,0,0,0);
INSERT INTO "sites" VALUES(4,'mp3fine3.example',NULL,1788825690000,NULL,NULL,0,0,0,0,0,0,0);
CREATE TABLE triggers (
            client INTEGER NOT NULL, site INTEGER NOT NULL, start INTEGER NOT NULL, cause TEXT NOT NULL
        );
CREATE TABLE undelivered (line TEXT NOT NULL);
CREATE INDEX flagged_sites ON sites (flagged_at) WHERE flagged_at IS NOT NULL;
CREATE INDEX alerts_by_site ON alerts (site, start);
CREATE INDEX model_alerts ON alerts (client, start) WHERE NOT listed;
CREATE INDEX triggers_by_time ON triggers (start);
CREATE INDEX provisional_evidence ON evidence (provisional) WHERE provisional;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('clients',1);
INSERT INTO "sqlite_sequence" VALUES('sites',4);
INSERT INTO "sqlite_sequence" VALUES('destinations',4);
INSERT INTO "sqlite_sequence" VALUES('alerts',1);
COMMIT;
PRAGMA user_version = 1;
