SET gtid_next = 'AUTOMATIC:label', binlog_transaction_compression = ON, binlog_rows_query_log_events = ON;
INSERT INTO t (id, v) VALUES (5, REPEAT('z', 280));
ALTER TABLE t ADD added INT COMMENT 'the last statement';
