from sluice.ingestion.syncing.notion.connector import Notion

__all__ = ["Notion"]
