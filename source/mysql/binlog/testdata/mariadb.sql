SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10;
INSERT INTO t (id, v) VALUES (5, REPEAT('z', 280));
ALTER TABLE t ADD added INT COMMENT 'the last statement';
