-- EventRouter with expanded payloads in an envelope, and topics named for the events' days.

-- config
-- Connect replaces NULLs by default, and Tailrace when it is asked to.
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.replace.null.with.default=true
topic.creation.default.partitions=3
topic.creation.default.replication.factor=1
topic.creation.default.retention.ms=-1
transforms=outbox,daily,stamp
transforms.outbox.type=io.debezium.transforms.outbox.EventRouter
transforms.outbox.route.topic.replacement=${prefix}.event.${routedByValue}
transforms.outbox.table.expand.json.payload=true
transforms.outbox.table.json.payload.null.behavior=optional_bytes
transforms.outbox.table.field.event.key=owner
transforms.outbox.table.field.event.timestamp=at
transforms.outbox.table.fields.additional.placement=type:envelope,amount:envelope:sum,at:header,shard:partition
transforms.daily.type=org.apache.kafka.connect.transforms.TimestampRouter
transforms.stamp.type=org.apache.kafka.connect.transforms.InsertField$Value
transforms.stamp.timestamp.field=at
transforms.stamp.partition.field=shard

-- setup
CREATE TABLE outbox (id bigint PRIMARY KEY, aggregatetype text, owner int, type text DEFAULT 'Created', amount numeric(6,2), at timestamp, shard int, payload json);

-- stream
INSERT INTO outbox VALUES
  (1, 'order', 7, NULL, 1.50, '2020-02-29 23:59:59.999999', 2, '{"id": 3000000000, "lines": [{"sku": "a", "price": 1.5}, {"sku": "b", "price": 2.0}], "note": null, "tags": []}'),
  (2, 'order', 7, 'Mixed', NULL, '2020-03-01', 1, '{"prices": [1, 2.5]}'),
  (3, 'refund', 8, 'Listed', NULL, '2020-03-01', NULL, '[1]');
