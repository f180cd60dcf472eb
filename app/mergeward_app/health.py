"""`/healthz` and `/metrics`."""

import asyncio
import shutil

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import SQLAlchemyError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from mergeward_app.services import Services
from mergeward_app.store import marks

LEAST_FREE = 64 * 2**20
PATIENCE = 5.0


async def healthz(request: Request) -> Response:
    state = request.app.state
    services: Services = state.services
    faults = []
    try:
        await asyncio.wait_for(asyncio.shield(_probe(services, write=state.intake.failing)), PATIENCE)
        state.intake.failing = False
    except (SQLAlchemyError, OSError):  # a time-out too
        faults.append("the database does not answer")
    if shutil.disk_usage(services.settings.data_dir).free < LEAST_FREE:
        faults.append("the disk is full")
    if not state.worker.alive:
        faults.append("the worker has stopped")
    status = "failing" if faults else "ok" if services.credentials else "awaiting set-up"
    return JSONResponse({"status": status, "faults": faults}, 503 if faults else 200)


async def _probe(services: Services, write: bool) -> None:
    if write:  # a load balancer sends no more webhooks until we show that they can be stored again
        async with services.db.write() as tx:
            await marks.put(tx, "health", "")
    async with services.db.read() as tx:
        await marks.get(tx, "health")


async def metrics(request: Request) -> Response:
    services: Services = request.app.state.services
    async with services.db.read() as tx:
        services.metrics.queue_seen(await services.queue.backlog(tx))
    return Response(generate_latest(services.metrics.registry), media_type=CONTENT_TYPE_LATEST)
