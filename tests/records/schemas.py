"""Checking records against the published JSON Schemas."""

import json
from functools import cache

from jsonschema import Draft202012Validator

from tests.engine.driving import records
from tests.support import ROOT


@cache
def validator(name):
    schema = json.loads((ROOT / f"docs/schemas/{name}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def validated_kinds(runs):
    """Check that every record fits the schemas, and uses nothing that they leave out."""
    events = {rule["if"]["properties"]["kind"]["const"] for rule in validator("event").schema["allOf"]}
    found = records(runs)
    for record in found:
        documents = {"manifest": json.loads(record.read("manifest.json")), "metadata": record.metadata}
        for name, document in documents.items():
            if document:
                validator(name).validate(document)
                assert document.keys() <= validator(name).schema["properties"].keys()
        for event in record.events:
            validator("event").validate(event)
            assert event["kind"] in events
    return {f"{record.manifest.arena} {record.manifest.kind}" for record in found}
