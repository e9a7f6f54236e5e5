"""Checking the fake's traffic, both ways, against GitHub's OpenAPI descriptions."""

import json
import re
from functools import cached_property

from jsonschema import Draft4Validator, Draft202012Validator
from jsonschema.exceptions import best_match

_MAY_BE_ENUM = re.compile(r"[A-Za-z_+-]{1,24}")


class Contract:
    """Each method returns what is wrong, or None. Data of a shape that already passed is not checked again."""

    def __init__(self, folder):
        self._folder = folder
        self._passed = set()

    @cached_property
    def _rest(self):
        description = json.loads((self._folder / "rest.json").read_bytes(), object_hook=_allow_null)
        # The description asks for an account that is a user and an enterprise at once, which none is.
        account = description["components"]["schemas"]["installation"]["properties"]["account"]["anyOf"][1]
        account["anyOf"] = account.pop("allOf")
        return Draft4Validator(description)

    @cached_property
    def _webhooks(self):
        return Draft202012Validator(json.loads((self._folder / "webhooks.json").read_bytes()))

    def check_call(self, route, request, response):
        name = f"{route.method} {route.template}"
        operation = self._rest.schema["paths"].get(route.template, {}).get(route.method.lower())
        if operation is None:
            return f"{name} is not in GitHub's API"
        if response.status >= 300:
            return None
        if str(response.status) not in operation["responses"]:
            return f"{name} never answers {response.status}"
        sent = _schema(operation.get("requestBody")) if request.content else None
        answered = None if isinstance(response.body, bytes) else _schema(operation["responses"][str(response.status)])
        return (sent and self._check(self._rest, sent, request.json, f"Request of {name}")) or (
            answered and self._check(self._rest, answered, response.body, f"Response of {name}")
        )

    def check_event(self, event, payload):
        name = "-".join(filter(None, (event, payload.get("action")))).replace("_", "-")
        schema = _schema(self._webhooks.schema["webhooks"][name]["post"]["requestBody"])
        return self._check(self._webhooks, schema, payload, f"Webhook {name}")

    def _check(self, root, schema, data, name):
        key = (name, _shape(data))
        if key in self._passed:
            return None
        if error := best_match(root.evolve(schema=schema).iter_errors(data)):
            return f"{name}, at {error.json_path}: {error.message[-300:]}"
        self._passed.add(key)
        return None


def _schema(part):
    return (part or {}).get("content", {}).get("application/json", {}).get("schema")


def _allow_null(node):
    """OpenAPI 3.0 says `nullable`, which JSON Schema ignores."""
    return {"anyOf": [{"type": "null"}, node]} if node.get("nullable") is True else node


def _shape(data):
    if isinstance(data, dict):
        return tuple((key, _shape(value)) for key, value in data.items() if not key.endswith("_url") or not value)
    if isinstance(data, list):
        return frozenset(map(_shape, data))
    return data if isinstance(data, str) and _MAY_BE_ENUM.fullmatch(data) else type(data)
