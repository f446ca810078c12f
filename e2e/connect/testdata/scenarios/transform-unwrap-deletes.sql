-- ExtractNewRecordState's other ways with a delete, a table each.

-- config
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.replace.null.with.default=false
transforms=drop,default,rewrite,bury
transforms.drop.type=io.debezium.transforms.ExtractNewRecordState
transforms.drop.delete.tombstone.handling.mode=drop
transforms.drop.predicate=dropped
transforms.default.type=io.debezium.transforms.ExtractNewRecordState
transforms.default.predicate=emptied
transforms.rewrite.type=io.debezium.transforms.ExtractNewRecordState
transforms.rewrite.delete.tombstone.handling.mode=rewrite
transforms.rewrite.replace.null.with.default=false
transforms.rewrite.predicate=rewritten
transforms.bury.type=io.debezium.transforms.ExtractNewRecordState
transforms.bury.delete.tombstone.handling.mode=delete-to-tombstone
transforms.bury.predicate=buried
predicates=dropped,emptied,rewritten,buried
predicates.dropped.type=org.apache.kafka.connect.transforms.predicates.TopicNameMatches
predicates.dropped.pattern=.*[.]dropped
predicates.emptied.type=org.apache.kafka.connect.transforms.predicates.TopicNameMatches
predicates.emptied.pattern=.*[.]emptied
predicates.rewritten.type=org.apache.kafka.connect.transforms.predicates.TopicNameMatches
predicates.rewritten.pattern=.*[.]rewritten
predicates.buried.type=org.apache.kafka.connect.transforms.predicates.TopicNameMatches
predicates.buried.pattern=.*[.]buried

-- setup
CREATE TABLE dropped (id int PRIMARY KEY, size text DEFAULT 'M');
CREATE TABLE emptied (id int PRIMARY KEY, size text DEFAULT 'M');
CREATE TABLE rewritten (id int PRIMARY KEY, size text DEFAULT 'M');
CREATE TABLE buried (id int PRIMARY KEY, size text DEFAULT 'M');

-- stream
INSERT INTO dropped VALUES (1, NULL);
DELETE FROM dropped;

INSERT INTO emptied VALUES (1, NULL);
DELETE FROM emptied;

INSERT INTO rewritten VALUES (1, NULL);
DELETE FROM rewritten;

INSERT INTO buried VALUES (1, NULL);
DELETE FROM buried;
