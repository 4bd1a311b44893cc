import json
import os
from pathlib import Path

HOME = Path(__file__).parent.parent
SECRET_KEY = "host"
ALLOWED_HOSTS = ["127.0.0.1"]
TIME_ZONE = "Asia/Tokyo"
ROOT_URLCONF = "shop.urls"
STATIC_URL = "/assets/"
AUTH_USER_MODEL = "shop.Account"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
INSTALLED_APPS = [
    *(f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions")),
    *(f"django.contrib.{app}" for app in ("messages", "staticfiles")),
    *("shop", "ingestion", "metadata", "dashboard", "rest_framework", "django_rq"),
    *("sluice.ingestion", "sluice.metadata", "sluice.dashboard"),
]
MIDDLEWARE = [
    "shop.policies.strict_csp",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
_PROCESSORS = ["template.context_processors.request", "contrib.auth.context_processors.auth"]
_PROCESSORS.append("contrib.messages.context_processors.messages")
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": [f"django.{name}" for name in _PROCESSORS]},
    }
]
DATABASES = {"default": json.loads(os.environ["HOST_DATABASE"]) | {"ATOMIC_REQUESTS": True}}
STORAGES = {
    "default": {"BACKEND": "shop.storage.Bucket"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
REST_FRAMEWORK = {
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAdminUser"],
    "DEFAULT_RENDERER_CLASSES": ["shop.policies.Envelope"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.FormParser"],
    "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.AnonRateThrottle"],
    "DEFAULT_THROTTLE_RATES": {"anon": "2/day"},
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "PAGE_SIZE": 1,
    "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.QueryParameterVersioning",
    "EXCEPTION_HANDLER": "shop.policies.teapot",
    "DATETIME_FORMAT": "%d.%m.%y",
    "NON_FIELD_ERRORS_KEY": "general",
}
RQ_QUEUES = {
    name: {"URL": os.environ["HOST_REDIS_URL"]}
    for name in ("default", "mail", "sluice", "sluice-priority")
}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"]},
}
SLUICE = {
    "ADMIN_SITE": "shop.office.site",
    "USER_ACCESS": "shop.access.sluice_access",  # the test takes this module from the docs
}
SLUICE |= json.loads(os.environ["HOST_SLUICE"])
