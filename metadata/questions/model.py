"""The language model that writes filters: any server that speaks OpenAI's chat API."""

import logging
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver
from django.utils.module_loading import import_string

from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Invalid, Unavailable
from sluice.ingestion.openai_server import OpenAIServer

logger = logging.getLogger("sluice.questions")


class OpenAIModel:
    def __init__(
        self,
        *,
        model: str,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 30,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = model
        self.parameters = dict(parameters or {})
        self._server = OpenAIServer(base_url, api_key, timeout)

    def reply(self, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any]) -> str:
        try:
            client = self._server.client()
        except ImportError as error:
            raise ImproperlyConfigured(
                "SLUICE['FILTER_MODEL'] needs the 'openai' extra of django-sluice."
            ) from error
        import openai

        request: dict[str, Any] = {
            "model": self.model,
            "messages": messages,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "filter", "strict": True, "schema": schema},
            },
        }
        try:
            completion = client.chat.completions.create(**request, extra_body=self.parameters)
            return str(completion.choices[0].message.content or "")
        except openai.APIStatusError as error:
            raise _unavailable(f"answered with status {error.status_code}", error) from error
        except openai.APIConnectionError as error:
            raise _unavailable("could not be reached, or took too long", error) from error
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise _unavailable("did not answer with a chat completion", error) from error


@cache
def get_model() -> OpenAIModel:
    setting = conf().FILTER_MODEL
    if setting is None:
        raise Invalid(
            "A filter from the question needs a language model. Set SLUICE['FILTER_MODEL'].",
            code="filter_model_missing",
            path="filter_mode",
        )
    try:
        backend = setting["BACKEND"]
        model_class = OpenAIModel if backend == "openai" else import_string(backend)
        return model_class(**setting.get("OPTIONS", {}))
    except (ImportError, KeyError, TypeError) as error:
        raise ImproperlyConfigured(f"SLUICE['FILTER_MODEL'] is not usable: {error!r}") from error


@receiver(setting_changed)
def _forget(setting: str, **kwargs: Any) -> None:
    if setting == "SLUICE":
        get_model.cache_clear()


def _unavailable(what: str, error: Exception) -> Unavailable:
    """Neither message nor log quotes the server, which may quote the key or the prompt."""
    logger.warning("The filter model %s (%s)", what, type(error).__name__)
    return Unavailable(f"The filter model {what}.", code="filter_model_unavailable")
