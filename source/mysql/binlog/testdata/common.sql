-- mysql.binlog and mariadb.binlog are whole binlog files of MySQL 8.4 (with gtid_mode=ON) and of MariaDB. Each server
-- ran this script and then the one that has its name, in the database d, between two FLUSH BINARY LOGS.
CREATE TABLE t (id INT PRIMARY KEY, n DECIMAL(10,2), v VARCHAR(300), at DATETIME(3), e ENUM('a', 'b'), j JSON) CHARSET utf8mb4;
INSERT INTO t VALUES (1, -12.5, 'é😀', '2024-02-29 23:59:59.125', 'b', '{"k": [1, 2.5]}'), (2, NULL, NULL, NULL, NULL, NULL);
BEGIN; UPDATE t SET n = 7 WHERE id = 2; DELETE FROM t WHERE id = 1; COMMIT;
XA START 'kept'; INSERT INTO t (id) VALUES (3); XA END 'kept'; XA PREPARE 'kept'; XA COMMIT 'kept';
XA START 'undone'; INSERT INTO t (id) VALUES (4); XA END 'undone'; XA PREPARE 'undone'; XA ROLLBACK 'undone';
