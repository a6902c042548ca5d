"""The explicit mapping between records and the JSON of the store.

The JSON reports use the same keys. Renaming a field requires an entry in `_STORED_KEYS`, and a new field
requires a default, which earlier stores then take. msgspec validates every decoded record. The standard
library writes the text, because a history may hold NaN and a file name may hold a lone surrogate.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import msgspec

from benchmlml.evaluation.protocol import Protocol
from benchmlml.registry.records import Citation
from benchmlml.results.manifest import AlgorithmEntry, DatasetEntry, RunManifest
from benchmlml.results.records import AlgorithmInfo, DatasetInfo, JobResult, TaskDetails

_STORED_KEYS: Mapping[type, Mapping[str, str]] = {
    AlgorithmEntry: {
        "name_candidates": "names",
        "selector": "source",
        "estimator_id": "family",
        "code_digest": "code",
    },
    DatasetEntry: {"name_candidates": "names", "selector": "source", "split_settings_digest": "recipe"},
    AlgorithmInfo: {"swept_algorithm": "sweep_of"},
    DatasetInfo: {
        "split_count": "splits",
        "row_count": "rows",
        "label_count": "labels",
        "frequency_baseline": "floor",
    },
    TaskDetails: {"excluded_row_count": "rows_left_out"},
}


def to_stored_keys(value: Any) -> Any:
    """Return a record, or a sequence of records, as dicts and lists under the stored keys."""
    if is_dataclass(value):
        keys = _STORED_KEYS.get(type(value), {})
        return {
            keys.get(item.name, item.name): to_stored_keys(getattr(value, item.name))
            for item in fields(value)
        }
    return [to_stored_keys(item) for item in value] if isinstance(value, list | tuple) else value


def encode_manifest(manifest: RunManifest) -> str:
    """Return the text of the column ``runs.plan``."""
    return _dump_json(to_stored_keys(manifest))


def decode_manifest(text: str) -> RunManifest:
    """Return the manifest in the column ``runs.plan``.

    Raises
    ------
    ValueError, KeyError, TypeError
        If `text` does not describe a manifest.
    """
    values = msgspec.convert(json.loads(text), dict[str, Any])
    return RunManifest(
        Protocol(**values["protocol"]),
        [_decode_entry(AlgorithmEntry, AlgorithmInfo, entry) for entry in values["algorithms"]],
        [_decode_entry(DatasetEntry, DatasetInfo, entry) for entry in values["datasets"]],
        msgspec.convert(values["metrics"], list[str]),
        msgspec.convert(values["notes"], list[str]),
    )


def encode_result(result: JobResult) -> str:
    """Return the text of the column ``results.record``, which omits the empty fields."""
    values = {
        "machine": to_stored_keys(result.machine),
        **to_stored_keys(result.details),
        "dependencies": result.dependencies,
    }
    return _dump_json({key: value for key, value in values.items() if value not in (None, "", [], {})})


def decode_result(status: str, text: str) -> JobResult:
    """Return the result in the columns ``results.status`` and ``results.record``, without its arrays.

    Raises
    ------
    ValueError, KeyError, TypeError
        If they do not describe a result.
    """
    values = json.loads(text)
    result = {
        "status": status,
        "machine": values["machine"],
        "details": _to_field_names(TaskDetails, values),
        "dependencies": values.get("dependencies", {}),
    }
    return msgspec.convert(result, JobResult)


def _dump_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), default=lambda array: array.tolist())


def _to_field_names(record_type: type, values: Any) -> dict[str, Any]:
    names = {key: name for name, key in _STORED_KEYS[record_type].items()}
    return {names.get(key, key): value for key, value in dict(values).items()}


def _decode_entry[Entry: (AlgorithmEntry, DatasetEntry)](
    entry_type: type[Entry], info_type: type, values: Any
) -> Entry:
    info = _to_field_names(info_type, values["info"])
    # Registration does not validate a citation's fields, so reading must not reject them either.
    citation = info.pop("citation")
    citation = citation if isinstance(citation, str) else Citation(**citation)
    entry = msgspec.convert(_to_field_names(entry_type, values) | {"info": info}, entry_type)
    return replace(entry, info=replace(entry.info, citation=citation))
