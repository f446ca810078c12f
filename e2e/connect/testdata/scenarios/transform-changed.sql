-- The fields that changed, as headers, as a field, and as what ExtractNewRecordState keeps.

-- config
transforms=changed,unwrap,list
transforms.changed.type=io.debezium.transforms.ExtractChangedRecordState
transforms.changed.header.changed.name=changed
transforms.changed.header.unchanged.name=same
transforms.unwrap.type=io.debezium.transforms.ExtractNewRecordState
transforms.unwrap.delete.tombstone.handling.mode=rewrite-with-tombstone
transforms.unwrap.drop.fields.header.name=same
transforms.list.type=io.debezium.transforms.HeaderToValue
transforms.list.headers=changed
transforms.list.fields=meta.changed
transforms.list.operation=move

-- setup
CREATE TABLE items (id int PRIMARY KEY, note text, price numeric, ratio float8, data bytea, tags int[]);
ALTER TABLE items REPLICA IDENTITY FULL;
INSERT INTO items VALUES (1, 'a', 1.0, 0, '\x01', '{1}');

-- stream
UPDATE items SET note = 'b', price = 1.00;

UPDATE items SET ratio = '-0', data = '\x02', tags = '{1,2}';

DELETE FROM items;
