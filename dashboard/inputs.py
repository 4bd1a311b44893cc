"""The input for one declared field. Whether a value fits is for the write to say."""

import re
from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from sluice.metadata.values.fields import Scalar
from sluice.metadata.values.numbers import as_json, read_number
from sluice.metadata.values.reading import spell
from sluice.metadata.values.text import split_on

Typed = str | list[str] | None
DAY = re.compile(r"[1-9]\d{3}-\d\d-\d\d")


def can_show(declaration: Mapping[str, Any], value: object) -> bool:
    """What no input could give back unharmed is edited as JSON."""
    is_exact = declaration["type"] == "keyword" and not declaration.get("values")
    kinds = str if is_exact else Scalar  # typed again, a keyword 7 would be "7"
    if not isinstance(value, list):
        return value is None or isinstance(value, kinds)
    texts = [spell(item) for item in value if isinstance(item, kinds)]
    is_padded = is_exact and any(text != text.strip() for text in texts)
    return len(texts) == len(value) and not is_padded and "\n" not in "".join(texts)


class Input:
    def __init__(self, declaration: Mapping[str, Any], value: Any) -> None:
        self.type = declaration["type"]
        self.many = self.type == "list" or isinstance(value, list)
        values = value if isinstance(value, list) else [] if value is None else [value]
        if self.type == "list" and isinstance(value, str):
            values = split_on(value, declaration.get("separators", ()))
        self.texts = [spell(each) for each in values]
        allowed = declaration.get("values") or ([True, False] if self.type == "boolean" else [])
        # A value that is spelt otherwise, or no longer allowed, must survive an untouched form.
        self.known = {spell(each): each for each in [*allowed, *values]}
        self.has_choices = bool(allowed)

        required = bool(declaration.get("required"))
        notes = [
            _("Required.") if required else "",
            declaration.get("description", ""),
            _("One value a line.") if self.many and not self.has_choices else "",
        ]
        self.field = forms.Field(
            label=declaration["key"],
            help_text=" ".join(filter(None, notes)),
            required=required,
            initial=self.texts if self.has_choices else "\n".join(self.texts),
            widget=self._widget(),
        )

    def is_unchanged(self, typed: Typed) -> bool:
        if self.has_choices:
            return {*self._parts(typed)} == {*self._parts(self.texts)}
        return self._parts(typed) == self._parts("\n".join(self.texts))

    def read(self, typed: Typed) -> Any:
        """`None` if it was left blank."""
        values = [self._value(part) for part in self._parts(typed)]
        return (values if self.many else values[0]) if values else None

    def _widget(self) -> forms.Widget:
        text = "\n".join(self.texts)
        if self.has_choices:
            choices = [(choice, choice) for choice in self.known]
            if self.many:
                return forms.CheckboxSelectMultiple(choices=choices)
            return forms.Select(choices=[("", ""), *choices])
        if self.many or "\n" in text or len(text) > 80:
            return forms.Textarea({"rows": 3})
        if self.type == "date" and (not text or DAY.fullmatch(text)):
            return forms.TextInput({"type": "date"})
        return forms.TextInput()

    def _parts(self, typed: Typed) -> list[str]:
        if not isinstance(typed, list):
            text = (typed or "").replace("\r\n", "\n")
            typed = text.split("\n") if self.many else [text]
        return [part.strip() for part in typed if part.strip()]

    def _value(self, text: str) -> Any:
        if text in self.known:
            return self.known[text]
        number = read_number(text) if self.type == "number" else None
        return text if number is None else as_json(number)
