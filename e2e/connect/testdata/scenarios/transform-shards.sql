-- Shards merged into one topic, and partitioned by their columns.

-- config
-- Connect replaces NULLs by default, and Tailrace when it is asked to.
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.replace.null.with.default=true
topic.creation.default.partitions=5
topic.creation.default.replication.factor=1
transforms=merge,spread
transforms.merge.type=io.debezium.transforms.ByLogicalTableRouter
transforms.merge.topic.regex=(.*)_shard_.*
transforms.merge.topic.replacement=$1
transforms.merge.key.field.name=shard
transforms.merge.key.field.regex=.*_shard_(.*)
transforms.merge.key.field.replacement=$1
transforms.spread.type=io.debezium.transforms.partitions.PartitionRouting
transforms.spread.partition.payload.fields=change.region,change.token,change.price
transforms.spread.partition.topic.num=5
transforms.spread.partition.hash.function=murmur

-- setup
CREATE TABLE orders_shard_a (id int PRIMARY KEY, region text DEFAULT 'eu', token bytea, price numeric(6,2));
CREATE TABLE orders_shard_b (LIKE orders_shard_a INCLUDING ALL);
ALTER TABLE orders_shard_b REPLICA IDENTITY FULL;
INSERT INTO orders_shard_a VALUES (1, NULL, NULL, NULL);

-- stream
INSERT INTO orders_shard_b VALUES (1, 'ñandú', NULL, NULL), (2, 'us', NULL, -9.99), (3, 'us', '\xfe01', NULL), (4, 'us', '\xfe02', NULL);

DELETE FROM orders_shard_b WHERE id = 1;
