PRAGMA application_id = 1718382455;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE arrivals (
            position INTEGER PRIMARY KEY,
            conversation_id TEXT NOT NULL,
            id TEXT NOT NULL,
            data TEXT NOT NULL,
            UNIQUE (conversation_id, id)
        );
CREATE TABLE channel_data (
            name TEXT PRIMARY KEY,
            conversation_id TEXT NOT NULL,
            value TEXT NOT NULL
        ) WITHOUT ROWID;
CREATE TABLE conversations (
            key INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            user_id TEXT,
            status TEXT NOT NULL,
            seq INTEGER NOT NULL,
            created_at INTEGER NOT NULL,
            updated_at INTEGER NOT NULL,
            due_at INTEGER,
            snapshot TEXT NOT NULL
        );
INSERT INTO "conversations" VALUES(1,'raised',NULL,'held',22,1740996000000000,1740996000000000,NULL,'{"v":1,"data":{"agent":"support","tasks":[{"runs":[{"flow":"refund","definition":"600588736cca44af3b70899d","node":"receipt","values":{"token":{"$secret":"1umqPJc9BkkD54vlQowEvvuxJO4hGqLRyKAY5dXZ/aJsmFmBO9cJ1XO1Xa3+SsQv"},"order_id":"AB-1234","amount":"14"},"given":{"order_id":"AB-1234","amount":"14"},"trail":[{"node":"token","digest":"bf78e4a953b40eee238ca2e9"},{"node":"claim"},{"node":"check"}],"failed":["receipt"]}]}],"memory":{"visits":1},"began":"2025-03-03","outcome":"handed_off"}}');
INSERT INTO "conversations" VALUES(2,'given up',NULL,'held',25,1740996000000000,1740996000000000,NULL,'{"v":1,"data":{"agent":"support","tasks":[{"runs":[{"flow":"refund","definition":"600588736cca44af3b70899d","node":"receipt","values":{"token":{"$secret":"lsBgRoP1Jauslw2r+Fzxzfpk+AS+SugeO7GcmBApPrzin7vJ9oOZoTyW3eMUSN5H"},"order_id":"AB-1234","amount":"13"},"given":{"order_id":"AB-1234","amount":"13"},"trail":[{"node":"token","digest":"bf78e4a953b40eee238ca2e9"},{"node":"claim"},{"node":"check"}],"intent":{"id":"call_50dffec0c1546b952dcc063c","tool":"pay","arguments":{"order_id":"AB-1234","amount":"13","token":{"$secret":"lsBgRoP1Jauslw2r+Fzxzfpk+AS+SugeO7GcmBApPrzin7vJ9oOZoTyW3eMUSN5H"}},"attempts":1,"finished":true},"decisions":1}]}],"memory":{"visits":1},"began":"2025-03-03","outcome":"handed_off"}}');
INSERT INTO "conversations" VALUES(3,'silent',NULL,'active',13,1740996000000000,1740996000000000,NULL,'{"v":1,"data":{"agent":"support","tasks":[{"runs":[{"flow":"refund","definition":"600588736cca44af3b70899d","node":"claim","values":{"token":{"$secret":"TzIklQSBrT9rUYwU0yZAHEYrrQW4dm7VlsPU8E6kKBksfq+e/7vVT4BttcATtG/j"}},"given":{"order_id":"AB-1234"},"trail":[{"node":"token","digest":"bf78e4a953b40eee238ca2e9"}],"question":{"kind":"fields","text":"How much?","fields":["amount"],"seq":10}}]}],"schedules":[{"flow":"reminder","at":"2025-03-04T10:00:00Z","values":{"order_id":"CD-5678","amount":1}}],"memory":{"visits":1},"began":"2025-03-03","asked":[{"day":"2025-03-03","flow":"refund","node":"claim","question":"amount"}]}}');
CREATE TABLE events (
            conversation INTEGER NOT NULL,
            seq INTEGER NOT NULL,
            type TEXT NOT NULL,
            at INTEGER NOT NULL,
            audience TEXT NOT NULL,
            data TEXT NOT NULL,
            PRIMARY KEY (conversation, seq)
        ) WITHOUT ROWID;
INSERT INTO "events" VALUES(1,1,'message',1740996000000000,'customer','{"role":"customer","text":"I want a refund"}');
INSERT INTO "events" VALUES(1,2,'message',1740996000000000,'customer','{"role":"bot","text":"PIN?"}');
INSERT INTO "events" VALUES(1,3,'done',1740996000000000,'customer','{"status":"active"}');
INSERT INTO "events" VALUES(1,4,'message',1740996000000000,'customer','{"role":"customer","text":"**********"}');
INSERT INTO "events" VALUES(1,5,'tool_call',1740996000000000,'staff','{"tool":"log_in","tool_call_id":"call_50f8a13f9faa1aae85387fc1","node":"account","arguments":{"pin":"**********"}}');
INSERT INTO "events" VALUES(1,6,'tool_result',1740996000000000,'staff','{"tool":"log_in","tool_call_id":"call_50f8a13f9faa1aae85387fc1","status":"ok","result":"**********"}');
INSERT INTO "events" VALUES(1,7,'message',1740996000000000,'customer','{"role":"bot","text":"Which order?"}');
INSERT INTO "events" VALUES(1,8,'done',1740996000000000,'customer','{"status":"active"}');
INSERT INTO "events" VALUES(1,9,'message',1740996000000000,'customer','{"role":"customer","text":"AB-1234"}');
INSERT INTO "events" VALUES(1,10,'message',1740996000000000,'customer','{"role":"bot","text":"How much?"}');
INSERT INTO "events" VALUES(1,11,'done',1740996000000000,'customer','{"status":"active"}');
INSERT INTO "events" VALUES(1,12,'message',1740996000000000,'customer','{"role":"customer","text":"14"}');
INSERT INTO "events" VALUES(1,13,'message',1740996000000000,'customer','{"role":"bot","text":"Refund 14 for AB-1234?","choices":["Yes","No"]}');
INSERT INTO "events" VALUES(1,14,'done',1740996000000000,'customer','{"status":"active"}');
INSERT INTO "events" VALUES(1,15,'message',1740996000000000,'customer','{"role":"customer","text":"yes"}');
INSERT INTO "events" VALUES(1,16,'tool_call',1740996000000000,'staff','{"tool":"pay","tool_call_id":"call_e0c1b4d6714039b868282bfb","node":"receipt","arguments":{"order_id":"AB-1234","amount":"14","token":"**********"}}');
INSERT INTO "events" VALUES(1,17,'tool_result',1740996000000000,'staff','{"tool":"pay","tool_call_id":"call_e0c1b4d6714039b868282bfb","status":"error","text":"TimeoutError"}');
INSERT INTO "events" VALUES(1,18,'error',1740996000000000,'staff','{"text":"TimeoutError","flow":"refund","node":"receipt","tool":"pay","error":"TimeoutError","trace":["anyio/to_thread.py:65 in run_sync","anyio/_backends/_asyncio.py:2779 in run_sync_in_worker_thread","anyio/_backends/_asyncio.py:1124 in run","flowkit/engine/invoke.py:174 in _as_a_request","tests/support/stored.py:48 in pay"]}');
INSERT INTO "events" VALUES(1,19,'message',1740996000000000,'customer','{"role":"bot","text":"Sorry, something went wrong on my side. I''m passing you to a person on our team."}');
INSERT INTO "events" VALUES(1,20,'handoff',1740996000000000,'staff','{"source":"support","target":"human","reason":"error in flow ''refund'' at ''receipt'': TimeoutError"}');
INSERT INTO "events" VALUES(1,21,'interrupt',1740996000000000,'staff','{"interrupt_id":"int_0a2bc073ba485519","kind":"handoff","text":"error in flow ''refund'' at ''receipt'': TimeoutError"}');
INSERT INTO "events" VALUES(1,22,'done',1740996000000000,'customer','{"status":"held"}');
INSERT INTO "events" VALUES(2,1,'message',1740996000000000,'customer','{"role":"customer","text":"I want a refund"}');
INSERT INTO "events" VALUES(2,2,'message',1740996000000000,'customer','{"role":"bot","text":"PIN?"}');
INSERT INTO "events" VALUES(2,3,'done',1740996000000000,'customer','{"status":"active"}');
INSERT INTO "events" VALUES(2,4,'message',1740996000000000,'customer','{"role":"customer","text":"**********"}');
INSERT INTO "events" VALUES(2,5,'tool_call',1740996000000000,'staff','{"tool":"log_in","tool_call_id":"call_e9cd4c2138961ef4913cb78c","node":"account","arguments":{"pin":"**********"}}');
INSERT INTO "events" VALUES(2,6,'tool_result',1740996000000000,'staff','{"tool":"log_in","tool_call_id":"call_e9cd4c2138961ef4913cb78c","status":"ok","result":"**********"}');
INSERT INTO "events" VALUES(2,7,'message',1740996000000000,'customer','{"role":"bot","text":"Which order?"}');
INSERT INTO "events" VALUES(2,8,'done',1740996000000000,'customer','{"status":"active"}');
INSERT INTO "events" VALUES(2,9,'message',1740996000000000,'customer','{"role":"customer","text":"AB-1234"}');
INSERT INTO "events" VALUES(2,10,'message',1740996000000000,'customer','{"role":"bot","text":"How much?"}');
INSERT INTO "events" VALUES(2,11,'done',1740996000000000,'customer','{"status":"active"}');
INSERT INTO "events" VALUES(2,12,'message',1740996000000000,'customer','{"role":"customer","text":"13"}');
INSERT INTO "events" VALUES(2,13,'message',1740996000000000,'customer','{"role":"bot","text":"Refund 13 for AB-1234?","choices":["Yes","No"]}');
INSERT INTO "events" VALUES(2,14,'done',1740996000000000,'customer','{"status":"active"}');
INSERT INTO "events" VALUES(2,15,'message',1740996000000000,'customer','{"role":"customer","text":"yes"}');
INSERT INTO "events" VALUES(2,16,'tool_call',1740996000000000,'staff','{"tool":"pay","tool_call_id":"call_50dffec0c1546b952dcc063c","node":"receipt","arguments":{"order_id":"AB-1234","amount":"13","token":"**********"}}');
INSERT INTO "events" VALUES(2,17,'tool_result',1740996000000000,'staff','{"tool":"pay","tool_call_id":"call_50dffec0c1546b952dcc063c","status":"unknown","text":"it was ended by CancelledError"}');
INSERT INTO "events" VALUES(2,18,'interrupt',1740996000000000,'staff','{"interrupt_id":"int_b10b04c090f8ebd0","kind":"failure","tool_call_id":"call_50dffec0c1546b952dcc063c","text":"The outcome of pay is unknown: it was ended by CancelledError. It may or may not have happened. Look for it in the system that it calls (idempotency key call_50dffec0c1546b952dcc063c)."}');
INSERT INTO "events" VALUES(2,19,'message',1740996000000000,'customer','{"role":"bot","text":"I couldn''t confirm whether that went through, so I''ve asked a colleague to check. There''s no need to try again."}');
INSERT INTO "events" VALUES(2,20,'done',1740996000000000,'customer','{"status":"waiting"}');
INSERT INTO "events" VALUES(2,21,'answered',1740996000000000,'staff','{"interrupt_id":"int_b10b04c090f8ebd0","kind":"failure","status":"answered","verdict":"fail"}');
INSERT INTO "events" VALUES(2,22,'message',1740996000000000,'customer','{"role":"bot","text":"I''m passing you to a person on our team."}');
INSERT INTO "events" VALUES(2,23,'handoff',1740996000000000,'staff','{"source":"support","target":"human","reason":"pay failed, and staff gave up"}');
INSERT INTO "events" VALUES(2,24,'interrupt',1740996000000000,'staff','{"interrupt_id":"int_bfe3b12dcc94ebd6","kind":"handoff","text":"pay failed, and staff gave up"}');
INSERT INTO "events" VALUES(2,25,'done',1740996000000000,'customer','{"status":"held"}');
INSERT INTO "events" VALUES(3,1,'message',1740996000000000,'customer','{"role":"customer","text":"I want a refund"}');
INSERT INTO "events" VALUES(3,2,'message',1740996000000000,'customer','{"role":"bot","text":"PIN?"}');
INSERT INTO "events" VALUES(3,3,'done',1740996000000000,'customer','{"status":"active"}');
INSERT INTO "events" VALUES(3,4,'message',1740996000000000,'customer','{"role":"customer","text":"**********"}');
INSERT INTO "events" VALUES(3,5,'tool_call',1740996000000000,'staff','{"tool":"log_in","tool_call_id":"call_48b0be99a49be3fefa44079d","node":"account","arguments":{"pin":"**********"}}');
INSERT INTO "events" VALUES(3,6,'tool_result',1740996000000000,'staff','{"tool":"log_in","tool_call_id":"call_48b0be99a49be3fefa44079d","status":"ok","result":"**********"}');
INSERT INTO "events" VALUES(3,7,'message',1740996000000000,'customer','{"role":"bot","text":"Which order?"}');
INSERT INTO "events" VALUES(3,8,'done',1740996000000000,'customer','{"status":"active"}');
INSERT INTO "events" VALUES(3,9,'message',1740996000000000,'customer','{"role":"customer","text":"AB-1234"}');
INSERT INTO "events" VALUES(3,10,'message',1740996000000000,'customer','{"role":"bot","text":"How much?"}');
INSERT INTO "events" VALUES(3,11,'done',1740996000000000,'customer','{"status":"active"}');
INSERT INTO "events" VALUES(3,12,'note',1740996000000000,'staff','{"text":"Flow ''reminder'' is scheduled for 2025-03-04 10:00 UTC."}');
INSERT INTO "events" VALUES(3,13,'done',1740996000000000,'customer','{"status":"active"}');
CREATE TABLE inbox (revision INTEGER NOT NULL);
INSERT INTO "inbox" VALUES(4);
CREATE TABLE interrupts (
            position INTEGER PRIMARY KEY AUTOINCREMENT,
            id TEXT NOT NULL UNIQUE,
            conversation INTEGER NOT NULL,
            status TEXT NOT NULL,
            audience TEXT NOT NULL,
            kind TEXT NOT NULL,
            queue TEXT,
            assignee TEXT,
            data TEXT NOT NULL
        );
INSERT INTO "interrupts" VALUES(1,'int_0a2bc073ba485519',1,'open','staff','handoff',NULL,NULL,'{"v":1,"data":{"id":"int_0a2bc073ba485519","conversation_id":"raised","kind":"handoff","message":"error in flow ''refund'' at ''receipt'': TimeoutError","created_at":"2025-03-03T10:00:00Z","verdicts":["resume","continue"],"flow":"refund","values":{"order_id":"AB-1234","amount":"14","token":"**********"},"recent":[{"role":"customer","text":"I want a refund"},{"role":"bot","text":"PIN?"},{"role":"customer","text":"**********"},{"role":"bot","text":"Which order?"},{"role":"customer","text":"AB-1234"},{"role":"bot","text":"How much?"},{"role":"customer","text":"14"},{"role":"bot","text":"Refund 14 for AB-1234?"},{"role":"customer","text":"yes"},{"role":"bot","text":"Sorry, something went wrong on my side. I''m passing you to a person on our team."}],"cause":"error"}}');
INSERT INTO "interrupts" VALUES(2,'int_b10b04c090f8ebd0',2,'answered','staff','failure',NULL,NULL,'{"v":1,"data":{"id":"int_b10b04c090f8ebd0","conversation_id":"given up","kind":"failure","message":"The outcome of pay is unknown: it was ended by CancelledError. It may or may not have happened. Look for it in the system that it calls (idempotency key call_50dffec0c1546b952dcc063c).","created_at":"2025-03-03T10:00:00Z","status":"answered","response_schema":{"type":"string"},"flow":"refund","values":{"order_id":"AB-1234","amount":"13","token":"**********"},"tool":"pay","tool_call_id":"call_50dffec0c1546b952dcc063c","arguments":{"order_id":"AB-1234","amount":"13","token":"**********"},"unknown_outcome":true,"verdict":"fail","answered_at":"2025-03-03T10:00:00Z"}}');
INSERT INTO "interrupts" VALUES(4,'int_bfe3b12dcc94ebd6',2,'open','staff','handoff',NULL,NULL,'{"v":1,"data":{"id":"int_bfe3b12dcc94ebd6","conversation_id":"given up","kind":"handoff","message":"pay failed, and staff gave up","created_at":"2025-03-03T10:00:00Z","verdicts":["resume","continue"],"flow":"refund","values":{"order_id":"AB-1234","amount":"13","token":"**********"},"recent":[{"role":"bot","text":"PIN?"},{"role":"customer","text":"**********"},{"role":"bot","text":"Which order?"},{"role":"customer","text":"AB-1234"},{"role":"bot","text":"How much?"},{"role":"customer","text":"13"},{"role":"bot","text":"Refund 13 for AB-1234?"},{"role":"customer","text":"yes"},{"role":"bot","text":"I couldn''t confirm whether that went through, so I''ve asked a colleague to check. There''s no need to try again."},{"role":"bot","text":"I''m passing you to a person on our team."}],"cause":"other"}}');
CREATE TABLE leases (
            conversation_id TEXT PRIMARY KEY,
            token TEXT NOT NULL,
            expires REAL NOT NULL,
            stop INTEGER NOT NULL DEFAULT 0
        ) WITHOUT ROWID;
CREATE TABLE memories (
            user_id TEXT NOT NULL,
            name TEXT NOT NULL,
            conversation INTEGER NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (user_id, name)
        ) WITHOUT ROWID;
CREATE TABLE outbox (
            position INTEGER PRIMARY KEY AUTOINCREMENT,
            conversation INTEGER NOT NULL,
            channel TEXT NOT NULL,
            attempts INTEGER NOT NULL DEFAULT 0,
            due_at INTEGER NOT NULL,
            data TEXT NOT NULL
        );
INSERT INTO "outbox" VALUES(1,1,'',0,0,'{"v":1,"data":{"id":"dlv_4d8ed9df8bd577e6b47f2254","conversation_id":"raised","audience":"staff","text":"Conversation raised needs a person: error in flow ''refund'' at ''receipt'': TimeoutError\nFlow: refund\n  order_id = \"AB-1234\"\n  amount = \"14\"\n  token = \"**********\"\nRecent messages:\n  customer: I want a refund\n  bot: PIN?\n  customer: **********\n  bot: Which order?\n  customer: AB-1234\n  bot: How much?\n  customer: 14\n  bot: Refund 14 for AB-1234?\n  customer: yes\n  bot: Sorry, something went wrong on my side. I''m passing you to a person on our team.\nInterrupt int_0a2bc073ba485519 takes: resume, continue","kind":"notice","interrupt":{"id":"int_0a2bc073ba485519","conversation_id":"raised","kind":"handoff","message":"error in flow ''refund'' at ''receipt'': TimeoutError","created_at":"2025-03-03T10:00:00Z","verdicts":["resume","continue"],"flow":"refund","values":{"order_id":"AB-1234","amount":"14","token":"**********"},"recent":[{"role":"customer","text":"I want a refund"},{"role":"bot","text":"PIN?"},{"role":"customer","text":"**********"},{"role":"bot","text":"Which order?"},{"role":"customer","text":"AB-1234"},{"role":"bot","text":"How much?"},{"role":"customer","text":"14"},{"role":"bot","text":"Refund 14 for AB-1234?"},{"role":"customer","text":"yes"},{"role":"bot","text":"Sorry, something went wrong on my side. I''m passing you to a person on our team."}],"cause":"error"},"interrupt_id":"int_0a2bc073ba485519","seq":21,"at":"2025-03-03T10:00:00Z"}}');
INSERT INTO "outbox" VALUES(2,2,'',0,0,'{"v":1,"data":{"id":"dlv_8919932fd5b7552c7758a6c0","conversation_id":"given up","audience":"staff","text":"Conversation given up needs a verdict: The outcome of pay is unknown: it was ended by CancelledError. It may or may not have happened. Look for it in the system that it calls (idempotency key call_50dffec0c1546b952dcc063c).\nCall: pay {\"order_id\": \"AB-1234\", \"amount\": \"13\", \"token\": \"**********\"}\nFlow: refund\n  order_id = \"AB-1234\"\n  amount = \"13\"\n  token = \"**********\"\nInterrupt int_b10b04c090f8ebd0 takes: retry, substitute, skip, fail","kind":"notice","interrupt":{"id":"int_b10b04c090f8ebd0","conversation_id":"given up","kind":"failure","message":"The outcome of pay is unknown: it was ended by CancelledError. It may or may not have happened. Look for it in the system that it calls (idempotency key call_50dffec0c1546b952dcc063c).","created_at":"2025-03-03T10:00:00Z","verdicts":["retry","substitute","skip","fail"],"response_schema":{"type":"string"},"flow":"refund","values":{"order_id":"AB-1234","amount":"13","token":"**********"},"tool":"pay","tool_call_id":"call_50dffec0c1546b952dcc063c","arguments":{"order_id":"AB-1234","amount":"13","token":"**********"},"unknown_outcome":true},"interrupt_id":"int_b10b04c090f8ebd0","seq":18,"at":"2025-03-03T10:00:00Z"}}');
INSERT INTO "outbox" VALUES(3,2,'',0,0,'{"v":1,"data":{"id":"dlv_23690b81432da49a33db9d3e","conversation_id":"given up","audience":"staff","text":"","kind":"update","interrupt_id":"int_b10b04c090f8ebd0"}}');
INSERT INTO "outbox" VALUES(4,2,'',0,0,'{"v":1,"data":{"id":"dlv_374283d2c6e5756770d7182c","conversation_id":"given up","audience":"customer","text":"I''m passing you to a person on our team.","seq":22,"at":"2025-03-03T10:00:00Z"}}');
INSERT INTO "outbox" VALUES(5,2,'',0,0,'{"v":1,"data":{"id":"dlv_ce3cf4d0e825270032d338b4","conversation_id":"given up","audience":"staff","text":"Conversation given up needs a person: pay failed, and staff gave up\nFlow: refund\n  order_id = \"AB-1234\"\n  amount = \"13\"\n  token = \"**********\"\nRecent messages:\n  bot: PIN?\n  customer: **********\n  bot: Which order?\n  customer: AB-1234\n  bot: How much?\n  customer: 13\n  bot: Refund 13 for AB-1234?\n  customer: yes\n  bot: I couldn''t confirm whether that went through, so I''ve asked a colleague to check. There''s no need to try again.\n  bot: I''m passing you to a person on our team.\nInterrupt int_bfe3b12dcc94ebd6 takes: resume, continue","kind":"notice","interrupt":{"id":"int_bfe3b12dcc94ebd6","conversation_id":"given up","kind":"handoff","message":"pay failed, and staff gave up","created_at":"2025-03-03T10:00:00Z","verdicts":["resume","continue"],"flow":"refund","values":{"order_id":"AB-1234","amount":"13","token":"**********"},"recent":[{"role":"bot","text":"PIN?"},{"role":"customer","text":"**********"},{"role":"bot","text":"Which order?"},{"role":"customer","text":"AB-1234"},{"role":"bot","text":"How much?"},{"role":"customer","text":"13"},{"role":"bot","text":"Refund 13 for AB-1234?"},{"role":"customer","text":"yes"},{"role":"bot","text":"I couldn''t confirm whether that went through, so I''ve asked a colleague to check. There''s no need to try again."},{"role":"bot","text":"I''m passing you to a person on our team."}],"cause":"other"},"interrupt_id":"int_bfe3b12dcc94ebd6","seq":24,"at":"2025-03-03T10:00:00Z"}}');
CREATE TABLE receipts (
            conversation INTEGER NOT NULL,
            message_id TEXT NOT NULL,
            first_seq INTEGER NOT NULL,
            last_seq INTEGER NOT NULL,
            interrupt_ids TEXT NOT NULL,
            PRIMARY KEY (conversation, message_id)
        ) WITHOUT ROWID;
CREATE TABLE tallies (
            day TEXT NOT NULL,
            name TEXT NOT NULL,
            flow TEXT NOT NULL,
            detail TEXT NOT NULL,
            count INTEGER NOT NULL,
            PRIMARY KEY (day, name, flow, detail)
        ) WITHOUT ROWID;
INSERT INTO "tallies" VALUES('2025-03-03','answered','refund','amount',2);
INSERT INTO "tallies" VALUES('2025-03-03','answered','refund','check',2);
INSERT INTO "tallies" VALUES('2025-03-03','answered','refund','order_id',3);
INSERT INTO "tallies" VALUES('2025-03-03','answered','verify','pin',3);
INSERT INTO "tallies" VALUES('2025-03-03','asked','refund','amount',3);
INSERT INTO "tallies" VALUES('2025-03-03','asked','refund','check',2);
INSERT INTO "tallies" VALUES('2025-03-03','asked','refund','order_id',3);
INSERT INTO "tallies" VALUES('2025-03-03','asked','verify','pin',3);
INSERT INTO "tallies" VALUES('2025-03-03','conversations','','',3);
INSERT INTO "tallies" VALUES('2025-03-03','handed_off','','',2);
INSERT INTO "tallies" VALUES('2025-03-03','handoff','','error',1);
INSERT INTO "tallies" VALUES('2025-03-03','handoff','','other',1);
CREATE INDEX conversations_due ON conversations (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX conversations_of ON conversations (user_id, id) WHERE user_id IS NOT NULL;
CREATE INDEX conversations_waiting ON conversations (status, id) WHERE status != 'active';
CREATE INDEX events_handoffs ON events (conversation, seq) WHERE type = 'handoff';
CREATE INDEX interrupts_of ON interrupts (conversation, status);
CREATE INDEX interrupts_inbox ON interrupts (position, kind, queue, assignee, status, audience)
            WHERE status = 'open' AND audience = 'staff';
CREATE INDEX outbox_of ON outbox (conversation, channel);
CREATE INDEX outbox_due ON outbox (channel, due_at);
CREATE INDEX channel_data_of ON channel_data (conversation_id);
CREATE INDEX memories_of ON memories (conversation);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('interrupts',4);
INSERT INTO "sqlite_sequence" VALUES('outbox',5);
COMMIT;
