-- Transaction metadata, logical messages, heartbeats and replication origins.

-- config
provide.transaction.metadata=true
table.exclude.list=public.hidden
heartbeat.interval.ms=100

-- variant defaults
skipped.operations=none
message.prefix.exclude.list=private.*

-- variant named
binary.handling.mode=hex
skipped.operations=u
topic.transaction=tx
topic.heartbeat.prefix=heartbeat
message.prefix.include.list=app

-- variant 2.7
tailrace.debezium.version=2.7

-- variant 1.9
tailrace.debezium.version=1.9

-- setup
CREATE TABLE a (id int PRIMARY KEY);
CREATE TABLE orders (id int PRIMARY KEY);
CREATE TABLE zebra (id int PRIMARY KEY);
CREATE TABLE hidden (id int PRIMARY KEY);
INSERT INTO a VALUES (1);

-- stream
INSERT INTO zebra VALUES (1), (2);
INSERT INTO orders VALUES (1);
UPDATE a SET id = 2;
UPDATE zebra SET id = id;

SELECT pg_logical_emit_message(true, 'app', 'inside');

SELECT pg_logical_emit_message(false, 'app', '\x00ff'::bytea);

SELECT pg_logical_emit_message(true, 'private.x', '');

INSERT INTO hidden VALUES (1);

\restart

BEGIN;
INSERT INTO a VALUES (3);
SAVEPOINT s;
INSERT INTO a VALUES (4);
ROLLBACK TO s;
COMMIT;

TRUNCATE orders;

SELECT pg_replication_origin_create(current_database()), pg_replication_origin_session_setup(current_database());

SELECT pg_replication_origin_xact_setup('0/ABC', now());
DELETE FROM zebra WHERE id = 1;

SELECT pg_replication_origin_session_reset(), pg_replication_origin_drop(current_database());

\await common.Heartbeat

-- corrected defaults named
-- Debezium counts messages under the address of a Java object.
io\.debezium\.[\w.$]+LogicalDecodingMessageId@\w+ => LOGICAL_DECODING_MESSAGE
