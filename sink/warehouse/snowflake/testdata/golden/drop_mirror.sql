SELECT table_name, table_type FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND table_schema = '_TAILRACE_M' ORDER BY 1;

SHOW TASKS LIKE 'applier' IN SCHEMA "DB"."_TAILRACE_M";

DROP TASK IF EXISTS "DB"."_TAILRACE_M".applier;

SHOW STREAMS LIKE 'arrivals' IN SCHEMA "DB"."_TAILRACE_M";

DROP STREAM IF EXISTS "DB"."_TAILRACE_M".arrivals;

SHOW PIPES LIKE 'loader' IN SCHEMA "DB"."_TAILRACE_M";

DROP PIPE IF EXISTS "DB"."_TAILRACE_M".loader;

SHOW STAGES LIKE 'batches' IN SCHEMA "DB"."_TAILRACE_M";

DROP STAGE IF EXISTS "DB"."_TAILRACE_M".batches;

SELECT COUNT(*) FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND UPPER(table_schema) = '_TAILRACE_M' AND UPPER(table_name) = 'OWNED';

SELECT format_version, COALESCE(mirror_id, ''), COALESCE(stage_url, ''), applied, layout, generation, migrating, step FROM "DB"."_TAILRACE_M".state;

SELECT generation, definition FROM "DB"."_TAILRACE_M".owned ORDER BY slot, generation;

SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE();

DROP TABLE IF EXISTS "DB"."PUBLIC"."USERS";

DROP VIEW IF EXISTS "DB"."PUBLIC"."USERS$LIVE";

DROP TABLE IF EXISTS "DB"."PUBLIC"."USERS$CHANGES";

DROP SCHEMA IF EXISTS "DB"."_TAILRACE_M" CASCADE;

