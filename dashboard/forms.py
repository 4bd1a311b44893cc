"""A form for metadata: an input for each field that the source declares, and JSON for the rest."""

import json
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from sluice.dashboard.inputs import Input, can_show
from sluice.ingestion.cleaning import clean_metadata
from sluice.ingestion.edits import Metadata, rebased
from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import Source
from sluice.metadata.values.text import fold

Path = tuple[str, ...]


class MetadataForm(forms.Form):
    def __init__(
        self,
        source: Source,
        metadata: Metadata,
        data: QueryDict | None = None,
        *,
        locked: bool = False,
    ) -> None:
        super().__init__(data, auto_id=False)
        # What the page showed comes back with it, to tell the user's changes from anyone else's.
        self.shown = _object(data["shown"]) if data and "shown" in data else metadata
        self.inputs: dict[str, tuple[Path, Input]] = {}
        self.rest = deepcopy(self.shown)
        paths = {fold(".".join(path)): path for path in _paths(self.shown)}
        for declared in source.fields:
            path = paths.get(fold(declared["key"]), (declared["key"],))
            if can_show(declared, value := _at(self.shown, path)):
                name, chosen = f"field:{declared['key']}", Input(declared, value)
                _take(self.rest, path)
                self.inputs[name] = path, chosen
                self.fields[name] = chosen.field

        text = json.dumps(self.rest, indent=2, ensure_ascii=False)
        rows = min(16, max(3, text.count("\n") + 1))
        self.fields["rest"] = forms.CharField(
            label=_("Other metadata, as JSON") if self.inputs else _("Metadata, as JSON"),
            initial=text,
            required=False,
            widget=forms.Textarea({"rows": rows, "spellcheck": "false"}),
        )
        self.fields["shown"] = forms.CharField(
            initial=json.dumps(self.shown), required=False, widget=forms.HiddenInput
        )
        for number, field in enumerate(self.fields.values()):
            field.disabled = locked
            # A key may hold spaces, which an id may not.
            field.widget.attrs["id"] = f"sl-field-{number}"
            if field.help_text:
                field.widget.attrs["aria-describedby"] = f"sl-field-{number}-help"

    @property
    def has_required(self) -> bool:
        return any(field.required for field in self.fields.values())

    def edit(self) -> Callable[[Metadata], Metadata]:
        """Makes the user's changes, and no others, to the metadata as it is by then."""
        wanted = _object(self.data["rest"]) if "rest" in self.data else deepcopy(self.rest)
        for name, (path, chosen) in self.inputs.items():
            typed = self[name].data
            if chosen.is_unchanged(typed):
                if _has(self.shown, path):
                    _put(wanted, path, _at(self.shown, path))
            elif (value := chosen.read(typed)) is not None:
                _put(wanted, path, value)
        return lambda now: rebased(self.shown, wanted, now)


def _object(text: Any) -> Metadata:
    try:
        value = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise Invalid(_("The metadata is not valid JSON: %s") % error) from error
    if not isinstance(value, dict):
        raise Invalid(_('The metadata must be a JSON object, such as {"year": 2024}.'))
    return clean_metadata(value)


def _paths(metadata: Mapping[str, Any]) -> Iterator[Path]:
    for key, value in metadata.items():
        yield (key,)
        if isinstance(value, dict):
            yield from ((key, *path) for path in _paths(value))


def _has(metadata: Metadata, path: Path) -> bool:
    return path[-1] in _at(metadata, path[:-1])


def _at(metadata: Any, path: Path) -> Any:
    for key in path:
        metadata = metadata.get(key)
    return metadata


def _take(metadata: Metadata, path: Path) -> None:
    """Removes the value, and the objects that held nothing else."""
    key, *deeper = path
    if deeper:
        _take(metadata[key], tuple(deeper))
    if not deeper or not metadata[key]:
        metadata.pop(key, None)


def _put(metadata: Metadata, path: Path, value: Any) -> None:
    for key in path[:-1]:
        metadata = metadata.setdefault(key, {})
        if not isinstance(metadata, dict):
            message = _("“%(key)s” must stay an object, since it holds “%(field)s”.")
            raise Invalid(message % {"key": key, "field": ".".join(path)})
    if path[-1] in metadata:
        raise Invalid(_("“%s” has an input of its own. Take it out of the JSON.") % ".".join(path))
    metadata[path[-1]] = value
