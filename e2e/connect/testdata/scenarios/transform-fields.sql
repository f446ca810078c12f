-- Kafka's transforms on unwrapped rows, with a plain key, as a sink would want them.

-- config
-- Connect replaces NULLs by default, and Tailrace when it is asked to.
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.replace.null.with.default=true
transforms=unwrap,key,plain,mask,rename,cast,time,origin,name,score
transforms.unwrap.type=io.debezium.transforms.ExtractNewRecordState
transforms.unwrap.delete.tombstone.handling.mode=delete-to-tombstone
transforms.key.type=org.apache.kafka.connect.transforms.ValueToKey
transforms.key.fields=email
transforms.key.predicate=tombstone
transforms.key.negate=true
transforms.plain.type=org.apache.kafka.connect.transforms.ExtractField$Key
transforms.plain.field=email
transforms.plain.predicate=tombstone
transforms.plain.negate=true
transforms.mask.type=org.apache.kafka.connect.transforms.MaskField$Value
transforms.mask.fields=card,born
transforms.mask.predicate=tombstone
transforms.mask.negate=true
transforms.rename.type=org.apache.kafka.connect.transforms.ReplaceField$Value
transforms.rename.exclude=secret
transforms.rename.renames=id:user_id
transforms.cast.type=org.apache.kafka.connect.transforms.Cast$Value
transforms.cast.spec=user_id:string,balance:float64,score:int8
transforms.time.type=org.apache.kafka.connect.transforms.TimestampConverter$Value
transforms.time.field=seen
transforms.time.target.type=string
transforms.time.format=yyyy-MM-dd'T'HH:mm:ss.SSSX
transforms.time.unix.precision=microseconds
transforms.origin.type=org.apache.kafka.connect.transforms.InsertField$Value
transforms.origin.topic.field=topic
transforms.origin.static.field=origin!
transforms.origin.static.value=crm
transforms.name.type=org.apache.kafka.connect.transforms.SetSchemaMetadata$Value
transforms.name.schema.name=com.example.User
transforms.name.schema.version=2
transforms.score.type=org.apache.kafka.connect.transforms.HeaderFrom$Value
transforms.score.fields=score
transforms.score.headers=score
transforms.score.operation=move
transforms.score.predicate=tombstone
transforms.score.negate=true
predicates=tombstone
predicates.tombstone.type=org.apache.kafka.connect.transforms.predicates.RecordIsTombstone

-- setup
CREATE TABLE users (id int PRIMARY KEY, email text NOT NULL, card text, born date, secret text, balance numeric(8,2), score int DEFAULT 300, seen timestamp);
INSERT INTO users VALUES (1, 'a@example.com', '4111', '1990-01-02', 's', 10.25, 5, '2024-02-29 12:00:00.123456');

-- stream
INSERT INTO users VALUES (2, 'b@example.com', NULL, NULL, NULL, NULL, NULL, NULL);

DELETE FROM users WHERE id = 1;
