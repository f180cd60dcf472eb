"""The OpenAPI 3.1 document, made from the endpoints' own types."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from mergeward_app.http.api.endpoint import Endpoint, Error

Json = dict[str, Any]

ERRORS = {400: "A parameter or the body is wrong.", 401: "The token is missing or wrong, or none is set."}
PUBLISHED_NAMES = {"Sweep": "CheckRun"}
LINK = {"description": 'The next page, as `<URL>; rel="next"`.', "schema": {"type": "string"}}


class _Generator(GenerateJsonSchema):
    """Generated clients take their class names from the schemas, so a published name never changes."""

    def normalize_name(self, name: str) -> str:
        return super().normalize_name(PUBLISHED_NAMES.get(name, name))


def document(endpoints: Sequence[Endpoint], server: str) -> Json:
    types: list[tuple[Endpoint | None, JsonSchemaMode, TypeAdapter[Any]]] = [
        (None, "serialization", TypeAdapter(Error))
    ]
    for endpoint in endpoints:
        types.append((endpoint, "serialization", endpoint.answer))
        if endpoint.body:
            types.append((endpoint, "validation", TypeAdapter(endpoint.body)))
    schemas, shared = TypeAdapter.json_schemas(
        types, ref_template="#/components/schemas/{model}", schema_generator=_Generator
    )

    for name in PUBLISHED_NAMES.values():
        shared["$defs"][name]["title"] = name

    paths: dict[str, Json] = {}
    for endpoint in endpoints:
        operation = _operation(endpoint, schemas[endpoint, "serialization"], schemas[None, "serialization"])
        if endpoint.body:
            operation["requestBody"] = {"required": False, **_json(schemas[endpoint, "validation"])}
        paths.setdefault(f"/api{endpoint.path}", {})[endpoint.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Mergeward", "version": version("mergeward")},
        "servers": [{"url": server}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(endpoint: Endpoint, answer: Json, error: Json) -> Json:
    fields = endpoint.query.model_json_schema()["properties"]
    errors = ERRORS | dict(endpoint.errors)
    if endpoint.path_names or "repo" in fields:
        errors[404] = "No such check, run, repository, delivery, measured commit or path."
    success = {"description": "Accepted." if endpoint.status == 202 else "Success.", **_json(answer)}
    if endpoint.paged:
        success["headers"] = {"Link": LINK}
    failures = {str(code): {"description": text, **_json(error)} for code, text in sorted(errors.items())}
    return {
        "operationId": endpoint.handler.__name__,
        "tags": [endpoint.handler.__module__.rpartition(".")[2]],
        "summary": endpoint.description,
        "parameters": [
            _parameter(name, field, name in endpoint.path_names) for name, field in fields.items()
        ],
        "responses": {str(endpoint.status): success} | failures,
    }


def _parameter(name: str, schema: Json, in_path: bool) -> Json:
    return {"name": name, "in": "path" if in_path else "query", "required": in_path, "schema": schema}


def _json(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
