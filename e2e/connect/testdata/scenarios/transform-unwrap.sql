-- ExtractNewRecordState with metadata, through a key change and a truncation.

-- config
-- Connect replaces NULLs by default, and Tailrace when it is asked to.
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.replace.null.with.default=true
transforms=unwrap
transforms.unwrap.type=io.debezium.transforms.ExtractNewRecordState
transforms.unwrap.add.fields=op,table,snapshot,lsn,source.ts_ms,before.note:was
transforms.unwrap.add.headers=op,db,source.table:from

-- variant current
skipped.operations=none
transforms.unwrap.delete.tombstone.handling.mode=rewrite-with-tombstone

-- variant 2.7
tailrace.debezium.version=2.7
skipped.operations=none
transforms.unwrap.delete.handling.mode=rewrite
transforms.unwrap.drop.tombstones=false

-- variant 1.9
tailrace.debezium.version=1.9
transforms.unwrap.delete.handling.mode=rewrite
transforms.unwrap.drop.tombstones=false

-- setup
CREATE TABLE items (id int PRIMARY KEY, note text, size text DEFAULT 'M', price numeric(6,2));
ALTER TABLE items REPLICA IDENTITY FULL;
INSERT INTO items VALUES (1, 'first', NULL, 1.50);

-- stream
INSERT INTO items VALUES (2, NULL, 'L', NULL);
UPDATE items SET note = 'second' WHERE id = 1;

UPDATE items SET id = 3 WHERE id = 2;

ALTER TABLE items ADD COLUMN tags text[];
DELETE FROM items WHERE id = 1;

TRUNCATE items;
