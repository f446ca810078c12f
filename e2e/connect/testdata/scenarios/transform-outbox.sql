-- EventRouter as its tutorial sets it up. Updates, deletes and tombstones are dropped.

-- config
key.converter=org.apache.kafka.connect.storage.StringConverter
transforms=outbox
transforms.outbox.type=io.debezium.transforms.outbox.EventRouter
transforms.outbox.route.topic.replacement=${prefix}.event.${routedByValue}
transforms.outbox.table.fields.additional.placement=type:header:eventType
transforms.outbox.route.tombstone.on.empty.payload=true

-- variant current

-- variant 2.7
tailrace.debezium.version=2.7

-- variant 1.9
tailrace.debezium.version=1.9

-- setup
CREATE TABLE outbox (id uuid PRIMARY KEY, aggregatetype varchar(255) NOT NULL, aggregateid varchar(255), type varchar(255) NOT NULL, payload jsonb);
INSERT INTO outbox VALUES ('00000000-0000-0000-0000-000000000001', 'order', '1', 'Created', '{"total": 1.50}');

-- stream
INSERT INTO outbox VALUES ('00000000-0000-0000-0000-000000000002', 'customer', NULL, 'Moved', '{"city": "Zürich"}');
DELETE FROM outbox WHERE aggregatetype = 'customer';

UPDATE outbox SET type = 'Ignored';

INSERT INTO outbox VALUES ('00000000-0000-0000-0000-000000000003', 'order', '1', 'Erased', NULL);
