import json
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from sluice.ingestion.errors import SluiceError


class JsonField(forms.JSONField):
    """Reads JSON as the API does, and shows it indented."""

    def to_python(self, value: Any) -> Any:
        from sluice.ingestion.api.bodies import read_json

        if not isinstance(value, str):
            return value
        try:
            return read_json(value) if value.strip() else None
        except SluiceError as error:
            raise ValidationError(error.message) from None

    def bound_data(self, data: Any, initial: Any) -> Any:
        return _AsTyped(data or "")

    def prepare_value(self, value: Any) -> str:
        if isinstance(value, _AsTyped):
            return value
        return "" if value is None else json.dumps(value, ensure_ascii=False, indent=2)


class _AsTyped(str):
    pass


class RecordForm(forms.ModelForm):  # type: ignore[type-arg]
    refusal: SluiceError | None = None  # what Sluice answered to these same values

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # What the user changed is told from what they were shown, not from what is stored now:
        # otherwise a page left open would undo the changes made meanwhile.
        for name, field in self.fields.items():
            shown = not self.is_bound or self.add_initial_prefix(name) in self.data
            field.show_hidden_initial = shown and not self.instance._state.adding

    def clean(self) -> dict[str, Any] | None:
        if self.refusal:
            path = (self.refusal.path or "").replace("scope.", "scope_")
            named = (name for name in self.fields if path.startswith(name.removeprefix("new_")))
            self.add_error(next(named, None), self.refusal.message)
        return super().clean()
