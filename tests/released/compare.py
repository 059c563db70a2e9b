"""Whether today's replies, OpenAPI document and names still hold all that a release had.

Each comparison returns one sentence per difference, so an empty list means compatible.
"""

import math
from dataclasses import dataclass

# Sentences for people. They must still be there, in any words.
WORDING = frozenset({"message", "detail", "error", "notes", "warnings"})
# These differ between two runs of the same code, or between two CPUs.
VARYING = frozenset(
    {"created_at", "updated_at", "started_at", "finished_at", "revoked_at"}
    | {"seconds", "iterations", "duality_gap", "kkt_violation"}
)


@dataclass(frozen=True)
class Precision:
    """`tolerance` is absolute and relative. Of a field in `masked`, only the type counts."""

    tolerance: float
    masked: frozenset[str] = frozenset()


PRECISIONS = {
    # Read or computed from what the release stored.
    "stored": Precision(1e-9),
    # Found by iterating on what the release stored, as the radius in diagnostics is.
    "estimated": Precision(1e-6),
    # Fitted anew with a tight `tol`, so that every CPU arrives at the same optimum.
    "fitted": Precision(1e-5, VARYING),
    # Fitted anew with the default `tol`, where the order of sums decides the last step.
    "rough": Precision(1e-2, VARYING | {"n_support"}),
}


def reply_differences(old, new, precision=PRECISIONS["stored"], place="reply"):
    """Objects may gain fields, and lists of warnings may gain entries."""
    if type(old) is not type(new):
        return [_changed(place, old, new)]
    if isinstance(old, dict):
        return [
            difference
            for name in old
            for difference in _field_differences(name, old[name], new, precision, place)
        ]
    if isinstance(old, list):
        if len(old) != len(new):
            return [f"{place} had {len(old)} items and has {len(new)}"]
        return [
            difference
            for index, pair in enumerate(zip(old, new, strict=True))
            for difference in reply_differences(*pair, precision, f"{place}[{index}]")
        ]
    if isinstance(old, float):
        same = math.isclose(old, new, rel_tol=precision.tolerance, abs_tol=precision.tolerance)
    else:
        same = old == new
    return [] if same else [_changed(place, old, new)]


def _field_differences(name, old, parent, precision, place):
    place = f"{place}.{name}"
    if name not in parent:
        return [f"{place} is gone"]
    new = parent[name]
    if type(old) is not type(new):
        return [_changed(place, old, new)]
    if name == "warnings" and isinstance(old, list):
        return [
            f"{place} has lost {warning['code']}"
            for warning in old
            if all(reply_differences(warning, other, precision) for other in new)
        ]
    if name == "extensions":
        return _lost(place, old, new)
    if name in precision.masked or (name in WORDING and not isinstance(old, dict)):
        return []
    return reply_differences(old, new, precision, place)


def openapi_differences(old, new):
    found = reply_differences(
        old["components"]["securitySchemes"],
        new["components"].get("securitySchemes"),
        place="securitySchemes",
    )
    requests, replies = _Schemas(old, new, is_request=True), _Schemas(old, new, is_request=False)
    for path, operations in old["paths"].items():
        for method, before in operations.items():
            place = f"{method.upper()} {path}"
            if (after := new["paths"].get(path, {}).get(method)) is None:
                found.append(f"{place} is gone")
                continue
            found += _same(place, before, after, "operationId", "security")
            found += _parameter_differences(place, before, after, requests)
            found += requests.carried(
                f"{place} body", before.get("requestBody", {}), after.get("requestBody", {})
            )
            for status, reply in before["responses"].items():
                if status in after["responses"]:
                    found += replies.carried(f"{place} {status}", reply, after["responses"][status])
                else:
                    found.append(f"{place} {status} is gone")
    return found


def _parameter_differences(place, before, after, schemas):
    old, new = (
        {f"{one['in']} {one['name']}": one for one in operation.get("parameters", [])}
        for operation in (before, after)
    )
    found = _lost(place, old, new)
    for name, parameter in new.items():
        if parameter.get("required") and not old.get(name, {}).get("required"):
            found.append(f"{place} now requires {name}")
        if name in old:
            found += schemas.differences(
                f"{place} {name}", old[name]["schema"], parameter["schema"]
            )
    return found


class _Schemas:
    """Compares the JSON schemas of two documents, through their references."""

    LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
    UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
    RULES = ("pattern", "format", "multipleOf", "uniqueItems")

    def __init__(self, old, new, *, is_request):
        self.old, self.new, self.is_request = old, new, is_request
        self._compared = {}

    def carried(self, place, old, new):
        """Of a request's body or of a reply."""
        found = _lost(place, old.get("headers", {}), new.get("headers", {}))
        found += _lost(place, old.get("content", {}), new.get("content", {}))
        if new.get("required") and not old.get("required"):
            found.append(f"{place} is now required")
        for media_type, before in old.get("content", {}).items():
            if (after := new.get("content", {}).get(media_type)) is not None:
                found += self.differences(place, before.get("schema", {}), after.get("schema", {}))
        return found

    def differences(self, place, old, new):
        pair = id(old), id(new)
        if pair not in self._compared:
            # Entered first, since a schema may contain itself. Keeping both keeps their ids unique.
            self._compared[pair] = old, new, []
            self._compared[pair] = old, new, self._differences("", old, new)
        return [place + difference for difference in self._compared[pair][2]]

    def _differences(self, place, old, new):
        old, new = _resolved(old, self.old), _resolved(new, self.new)
        found = []
        if self.is_request and ("default" in old or new.get("default") is not None):
            before, after = old.get("default"), new.get("default")
            # A default that is an object may gain fields.
            if before != after and (
                not isinstance(before, dict) or reply_differences(before, after)
            ):
                found.append(_changed(f"{place} default", before, after))
        candidates = _alternatives(new, self.new)
        for wanted in _alternatives(old, self.old):
            tried = [
                self._alternative_differences(place, wanted, candidate)
                for candidate in candidates
                if _may_stand_for(candidate, wanted)
            ]
            found += min(tried, key=len, default=[f"{place} has lost {_summary(wanted)}"])
        return list(dict.fromkeys(found))

    def _alternative_differences(self, place, old, new):
        before, after = old.get("properties", {}), new.get("properties", {})
        found = _lost(place, before, after)
        for name in before:
            if name in after:
                found += self.differences(f"{place}.{name}", before[name], after[name])
        for part in ("items", "additionalProperties", "propertyNames"):
            inner = old.get(part, True), new.get(part, True)
            if inner[0] is False:
                continue
            if inner[1] is False:
                found.append(f"{place} no longer takes {part}")
            elif inner != (True, True):
                schemas = ({} if one is True else one for one in inner)
                found += self.differences(f"{place}[]", *schemas)

        was, now = set(old.get("required", [])), set(new.get("required", []))
        if not self.is_request:
            if "type" in old and old["type"] != new.get("type"):
                found.append(_changed(f"{place} type", old["type"], new.get("type")))
            return found + [f"{place}.{name} may now be absent" for name in sorted(was - now)]
        found += [f"{place} now requires {name}" for name in sorted(now - was)]
        narrower = [key for key in self.LOWER if new.get(key, -math.inf) > old.get(key, -math.inf)]
        narrower += [key for key in self.UPPER if new.get(key, math.inf) < old.get(key, math.inf)]
        narrower += [key for key in self.RULES if key in new and new[key] != old.get(key)]
        return found + [_changed(f"{place} {key}", old.get(key), new[key]) for key in narrower]


def _resolved(schema, document):
    while "$ref" in schema:
        target = document
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        schema = target | {key: value for key, value in schema.items() if key != "$ref"}
    return schema


def _alternatives(schema, document):
    """A flat list, in which each member of a union or of an enum is one entry."""
    schema = _resolved(schema, document)
    for union in ("anyOf", "oneOf"):
        if union in schema:
            shared = {key: value for key, value in schema.items() if key != union}
            return [shared | one for part in schema[union] for one in _alternatives(part, document)]
    if "enum" in schema:
        shared = {key: value for key, value in schema.items() if key != "enum"}
        return [shared | {"const": member} for member in schema["enum"]]
    return [schema]


def _may_stand_for(new, old):
    if "const" in new and ("const" not in old or old["const"] != new["const"]):
        return False
    types = old.get("type"), new.get("type")
    return types[1] in (None, types[0]) or types == ("integer", "number")


def _summary(schema):
    return repr(schema["const"]) if "const" in schema else f"the type {schema.get('type', 'any')}"


def name_differences(old, new):
    """Both are what `surface.python_names` or `surface.commands` gives."""
    found = []
    for name, before in old.items():
        if (after := new.get(name)) is None:
            found.append(f"{name} is gone")
            continue
        for key, value in before.items():
            if key == "parameters":
                found += _signature_differences(name, value, after.get(key, []))
            elif isinstance(value, list):
                found += _lost(f"{name} {key}", value, after.get(key, []))
            else:
                found += _same(name, before, after, key)
    return found


def _signature_differences(place, old, new):
    """Every call that the old signature took must still be taken, and mean the same."""
    before, after = ({one["name"]: one for one in parameters} for parameters in (old, new))
    found = _lost(place, before, after)
    for name, now in after.items():
        was = before.get(name)
        if now["required"] and not (was and was["required"]):
            found.append(f"{place} now requires {name}")
        if was is None:
            continue
        for key, value in was.items():
            if isinstance(value, list) and key != "default":
                found += _lost(f"{place} {name} {key}", value, now.get(key, value))
            elif key not in ("required", "default") or (key == "default" and not was["required"]):
                found += _same(f"{place} {name}", was, now, key)
    return found


def _same(place, old, new, *keys):
    return [
        _changed(f"{place} {key}", old.get(key), new.get(key))
        for key in keys
        if old.get(key) != new.get(key)
    ]


def _lost(place, old, new):
    return [f"{place} has lost {item}" for item in old if item not in new]


def _changed(place, old, new):
    return f"{place} was {old!r:.200} and is {new!r:.200}"
