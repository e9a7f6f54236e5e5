PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE jobs (
        id INTEGER PRIMARY KEY,
        key TEXT NOT NULL,
        payload TEXT NOT NULL,
        due REAL NOT NULL,
        failures INTEGER NOT NULL,
        running INTEGER NOT NULL DEFAULT 0
    );
INSERT INTO "jobs" VALUES(1,'1003/acme/opened/pull/1','{"schema": 1, "source": {"name": "acme/opened", "clone_url": "https://github.example/acme/opened.git", "id": 1001, "installation": 1003}, "kind": "pull", "number": 1, "branch": "", "commit": "", "labelled": null, "rerun": null}',1735689600.0,0,0);
INSERT INTO "jobs" VALUES(2,'1003/acme/labelled/pull/1','{"schema": 1, "source": {"name": "acme/labelled", "clone_url": "https://github.example/acme/labelled.git", "id": 1004, "installation": 1003}, "kind": "pull", "number": 1, "branch": "", "commit": "", "labelled": {"label": "run-bench", "commit": "17989ce47886178dec4c9b9ed6f1a25eb6b772b7", "sender": "maintainer", "at": 1735689600.0}, "rerun": null}',1735689600.0,0,0);
INSERT INTO "jobs" VALUES(3,'1003/acme/rerun/pull/1','{"schema": 1, "source": {"name": "acme/rerun", "clone_url": "https://github.example/acme/rerun.git", "id": 1006, "installation": 1003}, "kind": "pull", "number": 1, "branch": "", "commit": "", "labelled": null, "rerun": {"check_id": 900, "sender": "maintainer"}}',1735689600.0,0,0);
INSERT INTO "jobs" VALUES(4,'1003/acme/failed/pull/1','{"schema": 1, "source": {"name": "acme/failed", "clone_url": "https://github.example/acme/failed.git", "id": 1008, "installation": 1003}, "kind": "pull", "number": 1, "branch": "", "commit": "", "labelled": null, "rerun": null}',1735689608.0,3,0);
INSERT INTO "jobs" VALUES(5,'1003/acme/push/push/main','{"schema": 1, "source": {"name": "acme/push", "clone_url": "https://github.example/acme/push.git", "id": 1010, "installation": 1003}, "kind": "push", "number": 0, "branch": "main", "commit": "", "labelled": null, "rerun": null}',1735689600.0,0,0);
INSERT INTO "jobs" VALUES(6,'1003/acme/merge-group/merge-group/gh-readonly-queue/main/pr-1-33cb0658e8fa9f6aa18669befc302085ce7d696a','{"schema": 1, "source": {"name": "acme/merge-group", "clone_url": "https://github.example/acme/merge-group.git", "id": 1012, "installation": 1003}, "kind": "merge-group", "number": 0, "branch": "gh-readonly-queue/main/pr-1-33cb0658e8fa9f6aa18669befc302085ce7d696a", "commit": "7d27bb8e0f95511717e82d90c749497e7c4e4fdd", "labelled": null, "rerun": null}',1735689600.0,0,0);
INSERT INTO "jobs" VALUES(7,'1003/acme/baseline/baseline/','{"schema": 1, "source": {"name": "acme/baseline", "clone_url": "https://github.example/acme/baseline.git", "id": 1014, "installation": 1003}, "kind": "baseline", "number": 0, "branch": "", "commit": "", "labelled": null, "rerun": null}',1735689600.0,0,0);
INSERT INTO "jobs" VALUES(8,'1003/acme/sweep/sweep/','{"schema": 1, "source": {"name": "acme/sweep", "clone_url": "https://github.example/acme/sweep.git", "id": 1016, "installation": 1003}, "kind": "sweep", "number": 0, "branch": "", "commit": "", "labelled": null, "rerun": null}',1735689600.0,0,0);
INSERT INTO "jobs" VALUES(9,'sweep','sweep',1735689660.0,0,0);
CREATE UNIQUE INDEX waiting_once ON jobs (payload) WHERE running = 0;
CREATE INDEX by_turn ON jobs (running, due);
COMMIT;
