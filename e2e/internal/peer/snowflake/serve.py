"""Serves fakesnow on loopback, with pipes, streams and tasks.

Usage: serve.py PORT S3_ENDPOINT. Queries go to answers or else to fakesnow, and all
other statements to an account.Database. POST /harness/DATABASE/ACTION steers one.
"""

from __future__ import annotations

import engine

engine.mend_fakesnow()  # before fakesnow's server makes its connection

import gc
import gzip
import importlib
import json
import logging
import random
import re
import sys
import threading

import boto3
import uvicorn
from account import Database
from answers import answer, result
from external import External
from governance import Governance
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

server = importlib.import_module("fakesnow.server")  # fakesnow.server is also a function
port, s3_endpoint = sys.argv[1:]
s3 = boto3.client("s3", endpoint_url=s3_endpoint)
databases: dict[str, Database] = {}
BEAT = re.compile(r"'\d+' AS micros")

# Snowflake lists views among its tables, and fakesnow does not.
TABLES_AND_VIEWS = """(SELECT table_catalog, table_schema, table_name, table_type FROM information_schema.tables
UNION ALL SELECT table_catalog, table_schema, table_name, 'VIEW' FROM information_schema.views) AS both_kinds"""


def with_body(request: Request, body: dict[str, object]) -> Request:
    headers = [(name, value) for name, value in request.scope["headers"] if name != b"content-encoding"]
    forwarded = Request({**request.scope, "headers": headers})
    forwarded._body = json.dumps(body).encode()
    return forwarded


def refusal(state: str, message: str) -> Response:
    return JSONResponse({"data": {"sqlState": state}, "code": "001003", "message": message, "success": False})


def is_repeated_beat(sql: str, earlier: list[str]) -> bool:
    """Each run's update of the status view has another time in it, and is the same statement all the same."""
    return bool(BEAT.search(sql)) and any(BEAT.search(statement) for statement in earlier)


async def query(request: Request) -> Response:
    raw = await request.body()
    body = json.loads(gzip.decompress(raw) if request.headers.get("Content-Encoding") == "gzip" else raw)
    sql = body["sqlText"]
    database = databases[server.to_conn(server.to_token(request)).database]
    is_new = sql not in database.statements and not is_repeated_beat(sql, database.statements)
    database.statements.append(sql)
    try:
        if data := await run_in_threadpool(answer, database, sql):
            return JSONResponse({"data": data, "success": True})
        if not sql.startswith("SELECT"):
            await run_in_threadpool(database.execute_for_client, sql)
            if is_new and database.cutting_off:
                return refusal("08006", "the client was cut off")
            return JSONResponse({"data": result([{"status": "Statement executed successfully."}]), "success": True})
    except Exception as error:
        return refusal("42000", str(error))
    body["sqlText"] = sql.replace("information_schema.tables", TABLES_AND_VIEWS)
    return await server.query_request(with_body(request, body))


def steer(name: str, action: str, argument: str) -> dict[str, object]:
    if action == "create":
        streams: dict[str, str] = {}
        session = engine.Session(server.shared_fs.connect(name, None), streams)
        databases[name] = Database(session, s3, random.Random(name), streams, External(session, s3_endpoint), Governance(session))
        threading.Thread(target=databases[name].run_forever, daemon=True).start()
    database = databases[name]
    with database.lock:
        for pipe in database.pipes.values():
            if action == "withhold":
                pipe.withheld = argument
            elif action == "load-again":
                pipe.load_again(argument)
            elif action == "lose":
                pipe.missing, pipe.skipping = argument == "notifications", argument == "files"
        if action == "withhold":
            database.external.withheld = argument
            database.external.release()
        elif action == "forgive":
            database.failures.clear()
        elif action == "pause":
            database.paused = argument == "true"
        elif action == "stale":
            database.stale |= database.streams.keys()
        elif action == "fail":
            database.fault = argument
        elif action == "administer":
            database.administer(argument)
        elif action == "may-apply":
            database.governance.may_apply = argument == "true"
        elif action == "cut-off":
            database.cutting_off = True
        elif action == "drop":
            return database.discard(name)
        return database.report()


async def harness(request: Request) -> Response:
    argument = (await request.body()).decode()
    return JSONResponse(await run_in_threadpool(steer, request.path_params["database"], request.path_params["action"], argument))


server.logger.setLevel(logging.WARNING)
server.app.router.routes[:0] = [
    Route("/queries/v1/query-request", query, methods=["POST"]),
    Route("/harness/{database}/{action}", harness, methods=["POST"]),
]
gc.freeze()  # or each collection walks all that has been imported
gc.set_threshold(50_000)
# Clients give up an idle connection first, so that none is closed under a request.
uvicorn.run(server.app, host="127.0.0.1", port=int(port), log_level="warning", timeout_keep_alive=3600)
