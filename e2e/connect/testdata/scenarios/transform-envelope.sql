-- Transforms on whole envelopes, and filters by tombstone and by header.

-- config
-- Connect replaces NULLs by default, and Tailrace when it is asked to.
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.replace.null.with.default=true
transforms=tombstones,moves,tag,context,flat,trim,pick,hoist
transforms.tombstones.type=org.apache.kafka.connect.transforms.Filter
transforms.tombstones.predicate=tombstone
transforms.moves.type=org.apache.kafka.connect.transforms.Filter
transforms.moves.predicate=moved
transforms.tag.type=org.apache.kafka.connect.transforms.InsertHeader
transforms.tag.header=release
transforms.tag.value.literal=1.10
transforms.context.type=org.apache.kafka.connect.transforms.DropHeaders
transforms.context.headers=__debezium.context.taskId,__debezium.context.runId
transforms.flat.type=org.apache.kafka.connect.transforms.Flatten$Value
transforms.flat.delimiter=_
transforms.flat.predicate=flat
transforms.trim.type=org.apache.kafka.connect.transforms.ReplaceField$Value
transforms.trim.include=before_id,after_id,after_size,source_table,source_snapshot,transaction_id,op
transforms.trim.predicate=flat
transforms.pick.type=org.apache.kafka.connect.transforms.ExtractField$Value
transforms.pick.field=after.size
transforms.pick.field.syntax.version=V2
transforms.pick.predicate=picked
transforms.hoist.type=org.apache.kafka.connect.transforms.HoistField$Key
transforms.hoist.field=row
transforms.hoist.predicate=picked
predicates=tombstone,moved,flat,picked
predicates.tombstone.type=org.apache.kafka.connect.transforms.predicates.RecordIsTombstone
predicates.moved.type=org.apache.kafka.connect.transforms.predicates.HasHeaderKey
predicates.moved.name=__debezium.newkey
predicates.flat.type=org.apache.kafka.connect.transforms.predicates.TopicNameMatches
predicates.flat.pattern=.*[.]flat
predicates.picked.type=org.apache.kafka.connect.transforms.predicates.TopicNameMatches
predicates.picked.pattern=.*[.]picked

-- setup
CREATE TABLE flat (id int PRIMARY KEY, size text DEFAULT 'M');
CREATE TABLE picked (size text DEFAULT 'M');
ALTER TABLE picked REPLICA IDENTITY FULL;
INSERT INTO flat VALUES (1, NULL);

-- stream
UPDATE flat SET id = 2;

INSERT INTO picked VALUES ('L'), (NULL);
DELETE FROM flat;
