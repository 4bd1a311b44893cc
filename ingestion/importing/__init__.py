"""Imports a file, a folder, or the rows of a catalogue."""

from sluice.ingestion.importing.layouts import Layout
from sluice.ingestion.importing.paths import import_path
from sluice.ingestion.importing.reports import Report

__all__ = ["Layout", "Report", "import_path"]
