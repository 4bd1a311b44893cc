"""Mistakes in the `SLUICE` setting."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from sluice.ingestion.conf import Settings, conf

# The extra that a built-in backend needs, and a module that shows it to be installed
EXTRAS = {
    "onnx": "onnxruntime",
    "openai": "openai",
    "elasticsearch": "django_elasticsearch_dsl",
    "opensearch": "opensearchpy",
}
WORDS = {
    bool: "True or False",
    int: "a whole number that isn't negative",
    float: "a number that isn't negative",
    str: "text",
    Path: "a path",
    Sequence: "a list",
    Mapping: "a dict",
    type(None): "None",
}


def names_and_types() -> Iterator[CheckMessage]:
    given = getattr(settings, "SLUICE", {})
    if not isinstance(given, Mapping):
        yield Error("SLUICE must be a dict.", hint="Write SLUICE = {...}.", id="sluice.E001")
        return
    types = {field.name: field.type for field in fields(Settings)}
    for key, value in given.items():
        if key not in types:
            close = get_close_matches(str(key).upper(), types, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"They are {', '.join(types)}."
            yield Error(f"{key!r} is not one of SLUICE's keys.", hint=hint, id="sluice.E001")
        elif not _fits(value, types[key]):
            yield Error(
                f"SLUICE[{key!r}] must be {_in_words(types[key])}.",
                hint=f"Correct it, or leave it out to get {getattr(Settings(), key)!r}.",
                id="sluice.E002",
            )


def dotted_paths() -> Iterator[CheckMessage]:
    paths = {
        "USER_ACCESS": filter(None, [conf().USER_ACCESS]),
        "PARSERS": conf().PARSERS,
        "CONNECTORS": conf().CONNECTORS.values(),
    }
    for key, listed in paths.items():
        for path in listed:
            try:
                import_string(path)
            except ImportError as error:
                yield Error(
                    f"SLUICE[{key!r}] names {path!r}, which cannot be imported: {error}",
                    hint="Give the full dotted path, such as 'shop.search.name'.",
                    id="sluice.E003",
                )


def backend(key: str, maker: str) -> Iterator[CheckMessage]:
    setting = getattr(conf(), key)
    if setting is None:
        return
    name = setting.get("BACKEND")
    if not isinstance(name, str) or set(setting) - {"BACKEND", "OPTIONS"}:
        yield Error(
            f"SLUICE[{key!r}] must have 'BACKEND', and may have 'OPTIONS'.",
            hint="Write {'BACKEND': 'name', 'OPTIONS': {...}}.",
            id="sluice.E004",
        )
    elif name in EXTRAS and not find_spec(EXTRAS[name]):
        without = ", or set it to None to search by keyword only" if key == "EMBEDDER" else ""
        yield Warning(
            f"SLUICE[{key!r}] is {name!r}, whose packages are not installed.",
            hint=f"Install Sluice with its {name!r} extra{without}.",
            id="sluice.W005",
        )
    else:
        yield from usable(key, maker)


def usable(key: str, maker: str) -> Iterator[CheckMessage]:
    """`maker` is the path of a function that applies the key, without connecting or loading."""
    if getattr(conf(), key) == getattr(Settings(), key):
        return  # the default works, and importing it would slow every command
    try:
        import_string(maker)()
    except ImproperlyConfigured as error:
        yield Error(f"SLUICE[{key!r}] cannot be used.", hint=str(error), id="sluice.E004")


def folders() -> Iterator[CheckMessage]:
    if index := conf().INDEX_FOLDER:
        folder = Path(index).absolute()
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            yield Warning(
                f"SLUICE['INDEX_FOLDER'] is {folder}, where this user cannot write.",
                hint="Name a folder that the web server and the workers may write to.",
                id="sluice.W006",
            )
    for root in conf().FOLDER_ROOTS:
        if not os.path.isdir(root):  # noqa: PTH112 - Path.is_dir raises if it may not look
            yield Warning(
                f"SLUICE['FOLDER_ROOTS'] lists {root}, which is not a folder.",
                hint="Correct the path, or mount the folder.",
                id="sluice.W006",
            )


def _fits(value: object, expected: Any) -> bool:
    kind, parts = get_origin(expected), get_args(expected)
    if kind is UnionType:
        return any(_fits(value, part) for part in parts)
    if kind is Sequence:
        return isinstance(value, list | tuple) and all(_fits(item, parts[0]) for item in value)
    if kind is Mapping:
        return isinstance(value, Mapping) and all(_fits(v, parts[1]) for v in value.values())
    if expected in (int, float):
        return isinstance(value, int | expected) and not isinstance(value, bool) and value >= 0
    return expected is Any or isinstance(value, expected)


def _in_words(expected: Any) -> str:
    kind, parts = get_origin(expected), get_args(expected)
    if kind is UnionType:
        return " or ".join(map(_in_words, parts))
    if kind and parts[-1] is not Any:
        return f"{WORDS[kind]} whose values are {_in_words(parts[-1])}"
    return WORDS[kind or expected]
