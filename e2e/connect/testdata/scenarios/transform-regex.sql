-- Routing alone, which leaves the records as they are.

-- config
transforms=short,merge
transforms.short.type=org.apache.kafka.connect.transforms.RegexRouter
transforms.short.regex=([^.]+)[.]public[.](?<table>(?!skip).*)
transforms.short.replacement=$1.cdc.${table}
transforms.short.predicate=kept
transforms.short.negate=true
transforms.merge.type=org.apache.kafka.connect.transforms.RegexRouter
transforms.merge.regex=(.*)_[0-9]+
transforms.merge.replacement=$1
predicates=kept
predicates.kept.type=org.apache.kafka.connect.transforms.predicates.TopicNameMatches
predicates.kept.pattern=.*[.]kept

-- setup
CREATE TABLE orders_1 (id int PRIMARY KEY);
CREATE TABLE orders_2 (id int PRIMARY KEY);
CREATE TABLE skipped (id int PRIMARY KEY);
CREATE TABLE kept (id int PRIMARY KEY);
INSERT INTO orders_1 VALUES (1);

-- stream
INSERT INTO orders_2 VALUES (2);
INSERT INTO skipped VALUES (3);
INSERT INTO kept VALUES (4);
DELETE FROM orders_1;
