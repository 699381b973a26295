"""Small pieces from which JSON Schemas are written."""

from callproof._json_data import Object

TEXT: Object = {"type": "string"}
WORDS: Object = {"type": "string", "pattern": r"\S"}
OBJECT: Object = {"type": "object"}
BOOLEAN: Object = {"type": "boolean"}


def list_of(items: Object, most: int | None = None, least: int = 0) -> Object:
    schema = {"type": "array", "items": items, "minItems": least}
    return schema if most is None else schema | {"maxItems": most}


def whole_number(least: int, most: int) -> Object:
    return {"type": "integer", "minimum": least, "maximum": most}


def object_of(required: list[str], /, **properties: Object) -> Object:
    """It admits no other keys. Write `if_` for a key that Python reserves."""
    named = {key.removesuffix("_"): value for key, value in properties.items()}
    return OBJECT | {"properties": named, "required": required, "additionalProperties": False}


def described(description: str, schema: Object | None = None) -> Object:
    return {"description": description} | (schema or {})


def definition(name: str) -> Object:
    return {"$ref": f"#/$defs/{name}"}
