-- TimezoneConverter around both changes of the clocks.

-- config
transforms=zone
transforms.zone.type=io.debezium.transforms.TimezoneConverter
transforms.zone.converted.timezone=Europe/Paris
transforms.zone.exclude.list=source:visits:kept

-- setup
CREATE TABLE visits (id int PRIMARY KEY, millis timestamp(3), micros timestamp, zoned timestamptz, day date, kept timestamptz);
INSERT INTO visits VALUES (1, '2024-03-31 02:30', '2024-10-27 02:30:00.000001', '2024-07-01 12:00:00.12Z', '2024-07-01', '2024-07-01 12:00Z');

-- stream
INSERT INTO visits VALUES (2, '1969-12-31 23:59:59.999', NULL, '2024-03-31 01:30Z', NULL, NULL);
