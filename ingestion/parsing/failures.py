"""Why a file cannot be read, each with what the user can do about it."""

from sluice.ingestion.errors import ProcessingError

OCR_EXTRA = "django-sluice[ocr]"


def empty() -> ProcessingError:
    return ProcessingError("The document is empty. Submit it with its content.", code="empty")


def encrypted(kind: str) -> ProcessingError:
    return ProcessingError(
        f"The {kind} is encrypted. Submit a copy saved without the password or protection.",
        code="encrypted",
    )


def corrupt(kind: str) -> ProcessingError:
    return ProcessingError(
        f"The {kind} is damaged or was cut short. Download or export it again, and submit that.",
        code="corrupt",
    )


def unsupported(kind: str) -> ProcessingError:
    return ProcessingError(
        f"The file is {kind}, which cannot be read. Submit documents one by one, in a format such "
        "as PDF, Word, Excel, HTML or plain text.",
        code="unsupported",
    )


def no_text(kind: str) -> ProcessingError:
    return ProcessingError(
        f"No text was found in the {kind}. Submit a version that has text.", code="no_text"
    )


def needs_ocr(kind: str) -> ProcessingError:
    return ProcessingError(
        f"The {kind} has no text, only a scan or picture. Submit a version with text, or install "
        f"the OCR extra, {OCR_EXTRA}, and retry.",
        code="no_text",
    )


def needs_formats(module: str | None) -> ProcessingError:
    return ProcessingError(
        f"Reading this file needs {module}. Install the extra django-sluice[formats], and retry.",
        code="missing_extra",
    )


def unpacks_too_large(limit: int) -> ProcessingError:
    return ProcessingError(
        f"The file unpacks to more than the limit of {limit:,} bytes (MAX_UNPACKED_BYTES). "
        "Split it into smaller files.",
        code="too_large",
    )
