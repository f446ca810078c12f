-- Odd identifiers, and the names of topics, schemas and fields.

-- variant none

-- variant avro
schema.name.adjustment.mode=avro
field.name.adjustment.mode=avro
topic.delimiter=-

-- variant unicode
schema.name.adjustment.mode=avro_unicode
field.name.adjustment.mode=avro_unicode
topic.naming.strategy=io.debezium.schema.DefaultTopicNamingStrategy

-- setup
CREATE SCHEMA "My-S";
CREATE TABLE "My-S"."1 b$é😀" ("select" int PRIMARY KEY, "Mixed Case" text, "2nd" text, "a.b" text, snake_case text, "中😀" text, "it's" text);
INSERT INTO "My-S"."1 b$é😀" VALUES (1, 'a', 'b', 'c', 'd', 'e', 'f');

-- stream
UPDATE "My-S"."1 b$é😀" SET "select" = 2;
