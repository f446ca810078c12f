-- A signal through Kafka, to a connector that may not write.

-- config
signal.enabled.channels=kafka
signal.kafka.bootstrap.servers=${broker}
signal.kafka.groupId=${prefix}
signal.poll.interval.ms=100
read.only=true
snapshot.mode=no_data
notification.enabled.channels=sink,log
notification.sink.topic.name=${prefix}-notifications
topic.creation.default.partitions=1
topic.creation.default.replication.factor=1

-- setup
CREATE TABLE items (id uuid PRIMARY KEY);
INSERT INTO items SELECT md5(n::text)::uuid FROM generate_series(1, 3) n;

-- stream
\signal {"id": "asked", "type": "execute-snapshot", "data": {"data-collections": ["public.items"]}}

\await "id":"asked","type":"COMPLETED"

DELETE FROM items;
