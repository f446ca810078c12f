-- Schema changes in mid-stream.

-- config
skipped.operations=none

-- setup
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TABLE t (id int PRIMARY KEY, v text, e mood);
INSERT INTO t VALUES (1, '1', 'ok');

-- stream
ALTER TABLE t ADD n int NOT NULL DEFAULT 7;
INSERT INTO t VALUES (2, '2');

ALTER TABLE t RENAME v TO w;
UPDATE t SET w = '3' WHERE id = 1;

ALTER TABLE t ALTER w TYPE int USING w::int * 100, DROP n;
UPDATE t SET id = id WHERE id = 1;

\restart

ALTER TYPE mood ADD VALUE 'happy' BEFORE 'ok';

INSERT INTO t VALUES (3, 3, 'happy');

ALTER TYPE mood ADD VALUE 'angry';

INSERT INTO t VALUES (4, 4, 'angry');

ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (w, id);
DELETE FROM t WHERE id = 4;

ALTER TABLE t RENAME TO renamed;
INSERT INTO renamed VALUES (5, 5);

CREATE SCHEMA later;
CREATE DOMAIN later.price AS numeric(6,2);
CREATE TYPE later.size AS ENUM ('s', 'l');
CREATE TABLE later.t (id serial PRIMARY KEY, p later.price, s later.size DEFAULT 's');
INSERT INTO later.t VALUES (1, 1.5);

TRUNCATE later.t, renamed;
