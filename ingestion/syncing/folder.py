"""Syncs a folder on the workers' disk."""

import os
import stat
import time
from collections.abc import Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from django.core.files.base import ContentFile

from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Invalid, ProcessingError
from sluice.ingestion.importing.batches import content_of
from sluice.ingestion.importing.folders import Found, open_inside, shown, unreadable, walk
from sluice.ingestion.syncing.connectors import Connector, Listed, Listing

PART = 1000
# A file may be written twice within one tick of its file system's clock.
SETTLE_SECONDS = 2
OWN = "{tenant}"


class Folder(Connector):
    option_names = ("path",)

    def check(self, *, trusted: bool) -> Mapping[str, Any]:
        path = self.options.get("path")
        if not (isinstance(path, str) and path.strip() and path.isprintable()):
            raise Invalid("Give the folder's path.", path="options.path")
        roots = self._roots(trusted=trusted)
        if not roots:
            lack = "has no folder" if trusted else f"has no folder with {OWN} in its path"
            raise Invalid(f"The site's setting FOLDER_ROOTS {lack}.", path="options.path")
        folders = [Path(os.path.realpath(root / path.strip())) for root in roots]
        allowed = [folder for folder in folders if any(map(folder.is_relative_to, roots))]
        if not allowed:
            raise Invalid(
                f"The folder must be under {' or '.join(map(str, roots))}.", path="options.path"
            )
        for folder in filter(os.path.isdir, allowed):
            return {"path": str(folder)}
        raise Invalid(f"There is no folder {allowed[0]}.", path="options.path")

    def _roots(self, *, trusted: bool) -> list[Path]:
        """A root that all tenants share is not theirs to choose from."""
        return [
            Path(os.path.realpath(root.replace(OWN, self.tenant.slug)))
            for root in map(str, conf().FOLDER_ROOTS)
            if trusted or OWN in root
        ]

    @cached_property
    def folder(self) -> Path:
        folder = Path(self.options["path"])
        if not any(map(folder.is_relative_to, self._roots(trusted=True))):
            message = f"{folder} is no longer under the site's FOLDER_ROOTS."
            raise ProcessingError(message, code="folder_not_allowed")
        if Path(os.path.realpath(folder)) != folder:
            message = f"{folder} has been replaced by a link. Set the folder again."
            raise ProcessingError(message, code="folder_not_allowed")
        return folder

    def listing(self, cursor: Any) -> Listing:
        try:
            found = list(islice(walk(self.folder, cursor or ()), PART))
        except OSError as error:
            raise self._unreadable(error) from None
        return Listing(
            items=[self._listed(file) for file in found],
            cursor=found[-1].path.split("/") if len(found) == PART else None,
        )

    def _unreadable(self, error: OSError) -> ProcessingError:
        message = f"The folder {self.folder} can't be read: {error.strerror}."
        return ProcessingError(message, code="folder_unreadable")

    def _listed(self, found: Found) -> Listed:
        path, fault = found
        stamp, device = "", None
        try:
            if not fault:
                status = (self.folder / path).stat()
                device = status.st_dev
                # A copy can set the time of modification, but not that of the last change.
                if time.time() - status.st_ctime > SETTLE_SECONDS:
                    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        except OSError as error:
            fault = unreadable(error)
        return Listed(
            external_id=shown(path),
            name=shown(path).rpartition("/")[2],
            stamp=stamp,
            locator={"path": path, "device": device},
            fault=fault,
        )

    def fetch(self, listed: Listed) -> "ContentFile[bytes]":
        try:
            return content_of(open_inside(self.folder, listed.locator["path"]), listed.name)
        except OSError as error:
            raise ProcessingError(unreadable(error), code="file_unreadable") from None

    def is_gone(self, listed: Listed) -> bool:
        """Only if the nearest folder that is left can be read, and shows it."""
        parent = self.folder
        try:
            for part in listed.locator["path"].split("/"):
                try:
                    mode = (parent / part).lstat().st_mode
                except NotADirectoryError:
                    return True
                except FileNotFoundError:
                    self._check_mounted(parent, listed)
                    return True
                parent = parent / part
                if stat.S_ISLNK(mode):
                    return Path(os.path.realpath(parent)).is_relative_to(self.folder)
            return not stat.S_ISREG(mode)
        except OSError as error:
            if parent == self.folder:
                raise self._unreadable(error) from None
            return False

    def _check_mounted(self, folder: Path, listed: Listed) -> None:
        with os.scandir(folder) as entries:
            empty = next(entries, None) is None
        if empty and listed.locator["device"] not in (None, folder.stat().st_dev):
            raise ProcessingError(
                f"The folder {folder} is empty and on another disk than before. Is it mounted?",
                code="folder_unreadable",
            )
