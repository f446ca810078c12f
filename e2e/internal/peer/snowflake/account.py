"""The objects that fakesnow lacks: stages, pipes, streams, tasks and grants."""

from __future__ import annotations

import logging
import random
import re
import threading
import time
from dataclasses import dataclass, field
from typing import Any

from engine import NAME, PART, Session, SqlError, canonical, uncomment, unquote
from external import External
from governance import Governance
from role import CREATE, Role
from scripting import Block
from snowpipe import COPY, Pipe
from stage import ExternalStage, InternalStage, Stage

LITERAL = r"'(?:[^'\\]|\\.|'')*'"
TICK_SECONDS = 0.05  # tasks run this often, whatever their schedule
FAILURES_TO_SUSPEND = 10


@dataclass
class Task:
    stream: str
    body: str
    started: bool = False
    failures: int = 0
    error: str | None = None  # of its last run
    suspended_for: str | None = None


@dataclass
class Database:
    """One test's share of the account."""

    session: Session
    s3: Any
    rng: random.Random
    streams: dict[str, str]
    external: External
    governance: Governance
    formats: set[str] = field(default_factory=set)
    stages: dict[str, Stage] = field(default_factory=dict)
    pipes: dict[str, Pipe] = field(default_factory=dict)
    tasks: dict[str, Task] = field(default_factory=dict)
    statements: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    granted: set[str] = field(default_factory=set)
    future: set[tuple[str, str]] = field(default_factory=set)  # the kinds and schemas that have a future grant
    tracked: set[str] = field(default_factory=set)
    stale: set[str] = field(default_factory=set)
    role: Role | None = None  # or the client may do anything
    fault: str = ""  # what each block fails with
    task_runs: int = 0
    paused: bool = False  # as between two runs of a long schedule
    cutting_off: bool = False
    dropped: bool = False
    # A client's run of statements is let through, or each would queue behind a whole task run.
    quiet_until: float = 0
    # Writers take turns, as they would on the table locks of Snowflake.
    lock: threading.RLock = field(default_factory=threading.RLock)

    def administer(self, script: str) -> None:
        self.role = self.role or Role()
        for sql in uncomment(script + "\n").removesuffix(";").split(";\n"):
            if not self.role.administer(sql):
                self.execute(sql)

    def authorize(self, sql: str) -> None:
        if self.role:
            self.role.check(sql)

    def execute_for_client(self, sql: str) -> None:
        try:
            self.authorize(sql)
            self.execute(sql)
            self.grant_if_future(sql)
        finally:
            self.quiet_until = time.monotonic() + 2 * TICK_SECONDS

    def execute(self, sql: str) -> None:
        sql = uncomment(sql)
        with self.lock:
            for pattern, handler in (
                (rf"CREATE FILE FORMAT IF NOT EXISTS ({NAME}) TYPE = JSON COMPRESSION = AUTO", self.create_format),
                (rf"CREATE (OR REPLACE STAGE|STAGE IF NOT EXISTS) ({NAME}) URL = ({LITERAL}) STORAGE_INTEGRATION = {PART}", self.create_stage),
                (rf"CREATE (OR REPLACE STAGE|STAGE IF NOT EXISTS) ({NAME})", self.create_stage),
                (rf"CREATE TRANSIENT TABLE IF NOT EXISTS ({NAME}) (\(.*\)) CHANGE_TRACKING = TRUE", self.create_tracked),
                (rf"DROP (TASK|STREAM|PIPE|STAGE) IF EXISTS ({NAME})", self.drop),
                (r"(COPY INTO .*)\nFORCE = TRUE PURGE = (true|false)", lambda text, purge: self.new_pipe(text).load_listed(self.session, purge=purge == "true")),
                (rf"CREATE OR REPLACE STREAM ({NAME}) ON TABLE ({NAME}) (?:APPEND|INSERT)_ONLY = TRUE( SHOW_INITIAL_ROWS = TRUE)?", self.create_stream),
                (rf"CREATE EXTERNAL VOLUME IF NOT EXISTS ({PART})\s.* STORAGE_BASE_URL = ({LITERAL}) .*\sALLOW_WRITES = FALSE", self.external.create_volume),
                (rf"CREATE CATALOG INTEGRATION IF NOT EXISTS ({PART})\s+CATALOG_SOURCE = OBJECT_STORE TABLE_FORMAT = ICEBERG\s+ENABLED = TRUE", self.external.create_integration),
                (rf"CREATE ICEBERG TABLE IF NOT EXISTS ({NAME})\s+EXTERNAL_VOLUME = ({LITERAL}) CATALOG = ({LITERAL})\s+METADATA_FILE_PATH = ({LITERAL})", self.external.create_table),
                (rf"ALTER ICEBERG TABLE ({NAME}) REFRESH ({LITERAL})", self.external.refresh),
                (rf"CREATE OR REPLACE DYNAMIC TABLE ({NAME})([^\n]*)\s+TARGET_LAG = '(\d+) seconds' WAREHOUSE = {PART} COPY GRANTS AS\n(.*)", self.create_dynamic),
                (rf"DROP DYNAMIC TABLE IF EXISTS ({NAME})", lambda name: self.replace(f"DROP VIEW IF EXISTS {name}", name)),
                (rf"ALTER DYNAMIC TABLE IF EXISTS {NAME} SUSPEND", lambda: None),
                (rf"CREATE OR REPLACE FUNCTION ({NAME})\((.*)\) RETURNS (.*) AS \$\$(.*)\$\$", self.session.create_function),
                (r"(COPY INTO .*)\nLOAD_UNCERTAIN_FILES = TRUE", self.copy),
                (rf"CREATE (OR REPLACE PIPE|PIPE IF NOT EXISTS) ({NAME}) AUTO_INGEST = TRUE AS\s+(.*)", self.create_pipe),
                (rf"ALTER PIPE ({NAME}) REFRESH", lambda name: self.pipes[canonical(name)].refresh()),
                (rf"CREATE OR REPLACE TASK ({NAME})\s+\w+ = (?:{PART}|{LITERAL})\s+SCHEDULE = '(\d+) SECONDS'\s+USER_TASK_TIMEOUT_MS = \d+\s+(?:QUERY_TAG = {LITERAL}\s+)?WHEN SYSTEM\$STREAM_HAS_DATA\(({LITERAL})\)\s+AS (.*)", self.create_task),
                (rf"ALTER DATABASE {PART} SET DEFAULT_DDL_COLLATION = '(.*)'", self.session.set_default_collation),
                (rf"ALTER TASK ({NAME}) RESUME", self.resume_task),
                (rf"ALTER TASK ({NAME}) SUSPEND", lambda name: self.suspend(self.tasks[canonical(name)], "USER_SUSPENDED")),
                (r"EXECUTE IMMEDIATE \$\$(.*)\$\$", self.run_block),
                (rf"CREATE ROLE IF NOT EXISTS {PART}|GRANT USAGE ON (?:DATABASE |SCHEMA {PART}\.){PART} TO ROLE {PART}", lambda: None),
                (rf"GRANT SELECT ON (ALL|FUTURE) (TABLE|VIEW)S IN SCHEMA ({PART}\.{PART}) TO ROLE {PART}", self.grant_in_schema),
                (rf"GRANT SELECT ON (?:TABLE|VIEW) ({NAME}) TO ROLE {PART}", lambda name: self.granted.add(canonical(name))),
                (rf"ALTER (TABLE|VIEW) IF EXISTS ({NAME}) RENAME TO ({NAME})", self.rename),
                (rf"CREATE (OR REPLACE TABLE|TABLE IF NOT EXISTS) ({NAME}) CLONE ({NAME}) COPY GRANTS", self.clone),
                (rf"INSERT OVERWRITE INTO ({NAME})(.*)", self.overwrite),
                *self.governance.handlers(),
                (rf"((?:CREATE OR REPLACE|DROP) (?:TABLE|VIEW)(?: IF EXISTS)? ({NAME}).*)", self.replace),
            ):
                if match := re.fullmatch(pattern, sql, re.DOTALL):
                    return handler(*match.groups())
            return self.session.execute(sql)

    def grant_in_schema(self, which: str, kind: str, schema: str) -> None:
        if which == "FUTURE":
            self.future.add((kind, canonical(schema)))
            return
        listed = self.session.duck.execute("SELECT table_catalog, table_schema, table_name, table_type FROM system.information_schema.tables").fetchall()
        self.granted |= {f'"{d}"."{s}"."{name}"' for d, s, name, its in listed if its.endswith(kind) and f'"{d}"."{s}"' == canonical(schema)}

    def grant_if_future(self, sql: str) -> None:
        """An object that copies the grants of its predecessor gets no future grant."""
        create = CREATE.match(sql)
        if create and " COPY GRANTS" not in sql and (create[2], canonical(create[3]).rpartition('."')[0]) in self.future:
            self.granted.add(canonical(create[3]))

    def rename(self, kind: str, old: str, new: str) -> None:
        """DuckDB moves nothing between schemas. A view's query would name tables that are gone."""
        self.session.execute(f"CREATE {kind} {new} AS SELECT " + (f"* FROM {old}" if kind == "TABLE" else "1 AS broken"))
        self.session.execute(f"DROP {kind} {old}")
        self.governance.clone(old, new)
        self.governance.forget(old)
        if canonical(old) in self.granted:
            self.granted ^= {canonical(old), canonical(new)}

    def clone(self, how: str, new: str, old: str) -> None:
        self.session.execute(f"CREATE {how} {new} AS SELECT * FROM {old}")
        self.governance.clone(old, new)
        if canonical(old) in self.granted:
            self.granted.add(canonical(new))

    def overwrite(self, table: str, rest: str) -> None:
        def both() -> None:
            self.session.execute(f"DELETE FROM {table}")
            self.session.execute(f"INSERT INTO {table}{rest}")

        self.session.atomically(both)

    def replace(self, sql: str, name: str) -> None:
        """An object's grants go with it, unless they are copied."""
        without, copies = re.subn(r" COPY GRANTS( AS\n|$)", r"\1", sql, count=1)
        self.governance.replace(without, name, self.session.execute)
        if not copies:
            self.granted.discard(canonical(name))

    def create_dynamic(self, name: str, header: str, lag: str, query: str) -> None:
        """It is a view here, and never lags."""
        if int(lag) < 60:
            raise SqlError("the lag is too short")
        self.governance.replace(f"CREATE OR REPLACE TABLE {name}{header} AS\n", name, lambda _: self.session.execute(f"CREATE OR REPLACE VIEW {name} AS {query}"))

    def create_format(self, name: str) -> None:
        self.formats.add(canonical(name))

    def create_stage(self, how: str, name: str, url: str | None = None) -> None:
        if "REPLACE" in how or canonical(name) not in self.stages:
            self.stages[canonical(name)] = ExternalStage(unquote(url), self.s3) if url else InternalStage()

    def internal_stage(self, name: str) -> InternalStage:
        stage = self.stages[canonical(name)]
        if not isinstance(stage, InternalStage):
            raise SqlError("GET and PUT commands are not supported with external stage")
        return stage

    def create_tracked(self, name: str, columns: str) -> None:
        self.session.execute(f"CREATE TABLE IF NOT EXISTS {name} {columns}")
        self.tracked.add(canonical(name))

    def drop(self, kind: str, name: str) -> None:
        {"TASK": self.tasks, "STREAM": self.streams, "PIPE": self.pipes, "STAGE": self.stages}[kind].pop(canonical(name), None)
        if kind == "STREAM":
            self.session.execute(f"DROP TABLE IF EXISTS {name}")

    def create_stream(self, name: str, table: str, initial_rows: str | None) -> None:
        self.session.execute(f"CREATE OR REPLACE TABLE {name} AS SELECT * FROM {table} WHERE {initial_rows is not None}")
        self.streams[canonical(name)] = canonical(table)
        self.stale.discard(canonical(name))

    def new_pipe(self, text: str) -> Pipe:
        copy = COPY.fullmatch(text)
        if not copy or canonical(unquote(copy["format"])) not in self.formats:
            raise SqlError("the COPY is unsupported, or names no JSON file format")
        return Pipe(copy, self.stages[canonical(copy["stage"])], self.rng)

    def create_pipe(self, how: str, name: str, text: str) -> None:
        pipe = self.new_pipe(text)
        if "REPLACE" in how or canonical(name) not in self.pipes:
            self.pipes[canonical(name)] = pipe

    def copy(self, text: str) -> None:
        self.new_pipe(text).load_all(self.session)

    def create_task(self, name: str, seconds: str, stream: str, body: str) -> None:
        if not 10 <= int(seconds) <= 8 * 24 * 3600:
            raise SqlError("a schedule runs from 10 seconds to 8 days")
        self.tasks[canonical(name)] = Task(canonical(unquote(stream)), body)

    def resume_task(self, name: str) -> None:
        task = self.tasks[canonical(name)]
        task.started, task.failures = True, 0

    def suspend(self, task: Task, reason: str) -> None:
        task.started, task.suspended_for = False, reason

    def run_block(self, text: str) -> None:
        if self.fault:
            raise SqlError(self.fault)
        if self.stale & {canonical(name) for name in re.findall(NAME, text)}:
            raise SqlError("Base table of the stream is past its retention: the stream is stale")
        text = re.sub(rf"GET_DDL\('(\w+)', ({LITERAL})\)", lambda call: "'" + self.governance.ddl(call[1], unquote(call[2])).replace("'", "''") + "'", text)
        Block(text, self.session, self.load_files, self.steps).run()

    def load_files(self) -> None:
        for pipe in self.pipes.values():
            pipe.deliver(self.session)

    def run_forever(self) -> None:
        while not self.dropped:
            time.sleep(TICK_SECONDS)
            if time.monotonic() < self.quiet_until:
                continue
            try:
                with self.lock:
                    if not self.dropped:
                        self.tick()
            except Exception as error:
                logging.exception("in the background")
                self.failures.append(repr(error))

    def tick(self) -> None:
        for pipe in self.pipes.values():
            pipe.notice_files()
        self.load_files()
        for task in self.tasks.values():
            if task.started and not self.paused and task.stream in self.streams and self.has_data(task.stream):
                self.run_task(task)

    def run_task(self, task: Task) -> None:
        self.task_runs += 1
        try:
            self.execute(task.body)
            task.failures, task.error = 0, None
        except Exception as error:
            task.failures, task.error = task.failures + 1, str(error)
            if task.failures == FAILURES_TO_SUSPEND:
                self.suspend(task, "SUSPENDED_DUE_TO_ERRORS")
            raise

    def has_data(self, stream: str) -> bool:
        return bool(self.session.query(f"SELECT 1 FROM {stream} LIMIT 1"))

    def discard(self, name: str) -> dict[str, Any]:
        """Returns the last report. Every query of the catalog would go on reading a database that stayed."""
        last, self.dropped = self.report(), True
        self.streams.clear()
        self.session.duck.execute(f'USE memory; DETACH DATABASE IF EXISTS "{name}"').fetchall()
        return last

    def report(self) -> dict[str, Any]:
        with self.lock:
            busy = any(pipe.queue for pipe in self.pipes.values()) or any(self.has_data(stream) for stream in self.streams)
            return {
                "statements": self.statements, "failures": self.failures, "task_runs": self.task_runs, "steps": self.steps, "granted": sorted(self.granted), "busy": busy,
                "policies": self.governance.report(),
                "objects": sorted([*self.tasks, *self.streams, *self.pipes, *self.stages]),
                "uploads": sum(len(stage.list("")) for stage in self.stages.values() if isinstance(stage, InternalStage)),
            }
