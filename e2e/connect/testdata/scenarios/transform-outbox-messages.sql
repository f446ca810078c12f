-- An outbox of logical messages, with no table.

-- config
transforms=decode,outbox
transforms.decode.type=io.debezium.connector.postgresql.transforms.DecodeLogicalDecodingMessageContent
transforms.outbox.type=io.debezium.transforms.outbox.EventRouter
transforms.outbox.route.topic.replacement=${prefix}.event.${routedByValue}

-- setup
CREATE TABLE unused (id int PRIMARY KEY);

-- stream
SELECT pg_logical_emit_message(true, 'outbox', '{"id": "e1", "aggregatetype": "order", "aggregateid": "1", "payload": {"total": 5, "to": {"city": "Oslo"}}}');
