-- Incremental and blocking snapshots, asked for by table, with their notifications.

-- config
signal.data.collection=public.signals
table.include.list=public.items,public.pairs,public.empty,public.bag
incremental.snapshot.chunk.size=2
notification.enabled.channels=sink
notification.sink.topic.name=${prefix}-notifications
topic.creation.default.partitions=1
topic.creation.default.replication.factor=1

-- variant defaults

-- variant read-only
read.only=true
snapshot.mode=no_data

-- variant 2.7
tailrace.debezium.version=2.7
snapshot.mode=no_data

-- setup
CREATE TABLE signals (id varchar(64) PRIMARY KEY, type varchar(32) NOT NULL, data varchar(2048));
CREATE TABLE items (id int PRIMARY KEY, name text NOT NULL);
CREATE TABLE pairs (a text, b int, PRIMARY KEY (a, b));
CREATE TABLE empty (id int PRIMARY KEY);
CREATE TABLE bag (v int);
ALTER TABLE bag REPLICA IDENTITY FULL;
INSERT INTO items SELECT n, chr(110 - n) FROM generate_series(1, 5) n;
INSERT INTO pairs VALUES ('a', 2), ('b', 1), ('a', 1);

-- stream
INSERT INTO signals VALUES ('first', 'execute-snapshot', '{"data-collections": ["public.it.*", "public.empty", "public.bag", "public.pairs"]}');

\await "id":"first","type":"COMPLETED"

INSERT INTO signals VALUES ('second', 'execute-snapshot', '{"data-collections": ["public.items"], "type": "INCREMENTAL", "surrogate-key": "name",
  "additional-conditions": [{"data-collection": "public.items", "filter": "id > 2"}]}');

\await "id":"second","type":"COMPLETED"

INSERT INTO signals VALUES ('third', 'execute-snapshot', '{"data-collections": ["public.items"], "type": "blocking",
  "additional-conditions": [{"data-collection": "public.items", "filter": "SELECT id, ''again'' AS name FROM items WHERE id < 3"}]}');

\await "id":2,"name":"again"

INSERT INTO signals VALUES ('noted', 'log', '{"message": "at {}"}'), ('odd', 'no-such-signal', NULL);
DELETE FROM items WHERE id = 1;
