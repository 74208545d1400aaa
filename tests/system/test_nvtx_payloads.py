"""NVTX's payload extension, and the category, colour and payload of its plain calls."""
import json

from harness import script
from traces import export, query


def details(recording):
    rows = sorted(recording.whole().tables["range"], key=lambda row: row["begin"])
    return [(row["name"], row["details"] and json.loads(row["details"])) for row in rows]


def test_ranges_with_payloads_nest_with_plain_ones(record):
    recording = record(script("nvtx_payloads", "mixed"))
    whole = {"bytes": 4096, "operation": "max", "shape": [3, -4], "unit": "GiBs", "note": 'a "note"',
             "peer": {"rank": 7, "share": 0.5}}
    assert details(recording) == [("outer", None), ("init", {"payload": -3}), ("send", whole), ("last", None),
                                  ("send", {"bytes": 4096}), ("send", {"payload": -3})]
    outer, init, send, last, *_ = sorted(recording.tables["range"], key=lambda row: row["begin"])
    assert init["end"] <= send["begin"] <= send["end"] <= last["begin"] <= outer["end"]
    assert (init["depth"], send["depth"]) == (1, 1)


def test_category_colour_and_payload_are_kept_and_exported(record):
    recording = record(script("nvtx_payloads", "attributes"))
    assert details(recording) == [("coloured", {"category": 5, "color": "#00ab0c", "payload": 0.25}), ("plain", None),
                                  ("no number", {"payload": None}), ("long", {"payload": "x" * 4096, "cut": True})]
    for trace in (recording.path, export("chrome", "out.json", recording.path)):
        assert query("select json_extract(details, '$.color') from ranges where name = 'coloured'", trace) == [("#00ab0c",)]


def test_xlas_listings_are_not_kept(record):
    assert [(name or "", rest) for name, rest in details(record(script("nvtx_payloads", "xla")))] == [
        ("Thunk:#hlo_op=fusion.3#", None), ("", None), ("", None)]
