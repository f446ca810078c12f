"""The queries that fakesnow cannot answer: about the objects that it lacks, and those that need engine's mends."""

from __future__ import annotations

import re
from typing import Any

from account import LITERAL, Database
from engine import NAME, PART, canonical, unquote
from role import Role

Rows = list[dict[str, Any]]
SCHEMA = rf"{PART}\.{PART}"


def answer(database: Database, sql: str) -> dict[str, Any] | None:
    """Returns the data of a response, or None for another kind of statement."""
    if put := re.fullmatch(rf"PUT 'file://(\S+)' @({NAME})/?(\S*) AUTO_COMPRESS = FALSE OVERWRITE = TRUE", sql):
        database.authorize(sql)
        return database.internal_stage(put[2]).put(put[1], put[3])
    role = database.role or Role()
    for pattern, handler in (
        (rf"SHOW ([A-Z ]+) LIKE ({LITERAL}) IN SCHEMA ({SCHEMA})", show),
        (rf"SHOW TERSE OBJECTS IN SCHEMA ({SCHEMA}) LIMIT \d+", objects),
        (rf"SELECT error_message FROM TABLE\(.*task_history\(TASK_NAME => ({LITERAL}).* schema_name = ({LITERAL}) .*", last_error),
        (rf"SELECT SYSTEM\$PIPE_STATUS\(({LITERAL})\) AS status", lambda *_: [{"status": '{"executionState":"RUNNING"}'}]),
        (r"SELECT CURRENT_ROLE\(\) AS role, CURRENT_WAREHOUSE\(\) AS warehouse", lambda _: [{"role": "TAILRACE", "warehouse": None}]),
        (rf"SHOW GRANTS TO ROLE ({PART})", lambda _, name: role.grants() if name != "PUBLIC" else []),
        (r"SHOW (DATABASE|WAREHOUSE|INTEGRATION)S", lambda _, kind: [{"name": name.strip('"')} for name, its in role.kinds.items() if its == kind]),
        (rf"DESCRIBE INTEGRATION {PART}", lambda _: [{"property": "STORAGE_ALLOWED_LOCATIONS", "property_value": role.allowed_location}]),
        (rf"SELECT GET_DDL\('(\w+)', ({LITERAL})\)", lambda _, kind, name: [{"ddl": database.governance.ddl(kind, unquote(name))}]),
        (rf"SELECT ref_column_name FROM TABLE\(.*policy_references\(REF_ENTITY_NAME => ({LITERAL}), .*", masked_columns),
        (r"(SELECT .*\b(?:MD5\(|_tailrace_value_).*)", mended),
    ):
        if match := re.fullmatch(pattern, sql, re.DOTALL):
            with database.lock:
                return result(handler(database, *match.groups()))
    return None


def result(rows: Rows) -> dict[str, Any]:
    return {
        "queryResultFormat": "json", "total": len(rows), "returned": len(rows),
        "rowtype": [{"name": name, "type": "text", "nullable": True} for name in (rows[0] if rows else ["name"])],
        "rowset": [[None if value is None else str(value) for value in row.values()] for row in rows],
    }


def show(database: Database, kind: str, like: str, schema: str) -> Rows:
    name = canonical(f"{schema}.{unquote(like)}")
    described = {
        "TASKS": {n: {"state": "started" if t.started else "suspended", "last_suspended_reason": t.suspended_for} for n, t in database.tasks.items()},
        "STREAMS": {n: {"stale": str(n in database.stale).lower()} for n in database.streams},
        "PIPES": {n: {"definition": p.definition, "notification_channel": "arn:aws:sqs:us-east-1:0:emulated"} for n, p in database.pipes.items()},
        "STAGES": {n: {"url": s.url} for n, s in database.stages.items()},
        "TABLES": {n: {"change_tracking": "ON"} for n in database.tracked},
        "FILE FORMATS": {n: {"type": "JSON"} for n in database.formats},
    }[kind]
    return [described[name]] if name in described else []


def objects(database: Database, schema: str) -> Rows:
    listed = database.session.duck.execute(
        """SELECT table_name FROM system.information_schema.tables WHERE '"' || table_catalog || '"."' || table_schema || '"' = ?""", [canonical(schema)])
    return [{"name": name} for (name,) in listed.fetchall()]


def last_error(database: Database, name: str, schema: str) -> Rows:
    return [{"error_message": task.error} for full, task in database.tasks.items() if full.endswith(f'."{unquote(schema)}"."{unquote(name)}"')]


def masked_columns(database: Database, name: str) -> Rows:
    return [{"ref_column_name": column} for column in database.governance.masked(unquote(name))]


def mended(database: Database, sql: str) -> Rows:
    return [{f"c{i}": value for i, value in enumerate(row)} for row in database.session.query(sql)]
