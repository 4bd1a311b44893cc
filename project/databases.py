from typing import Any

import dj_database_url


def database(url: str) -> dict[str, Any]:
    """An entry of `DATABASES` that several processes can share."""
    entry: dict[str, Any] = dict(
        dj_database_url.parse(url, conn_max_age=600, conn_health_checks=True)
    )
    if entry["ENGINE"].endswith("sqlite3"):
        entry["OPTIONS"] = {
            "init_command": "PRAGMA journal_mode=WAL",
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
        } | entry.get("OPTIONS", {})
    return entry
