"""Text in images and scanned pages, when the `ocr` extra is installed."""

import time
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from io import BytesIO
from itertools import groupby
from typing import TYPE_CHECKING, Any

from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_SIDE = 2000  # pixels; the engine shrinks anything larger


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


def read_image(file: File, draft: Draft) -> None:
    if not is_installed():
        raise failures.needs_ocr("image")
    from PIL import Image, ImageOps

    image = Image.open(BytesIO(file.content), formats=("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP"))
    count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1

    def picture(number: int) -> "Image.Image":
        image.seek(number - 1)
        upright = ImageOps.exif_transpose(image).convert("RGBA")
        upright.thumbnail((MAX_SIDE, MAX_SIDE))
        return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)

    draft.describe(pages=count)
    for number, text in read_scans(file, range(1, count + 1), picture, draft).items():
        draft.page(number)
        draft.paragraph(text)


def read_scans(
    file: File, numbers: Sequence[int], picture: Callable[[int], "Image"], draft: Draft
) -> dict[int, str]:
    """The text of as many pages as the time limit allows. A warning names the others."""
    texts: dict[int, str] = {}
    advice = f"Install the OCR extra, {failures.OCR_EXTRA}, and re-index."
    if numbers and is_installed():
        _engine()  # loading it must not count as a page's time
        advice = "OCR ran out of time. Split the file, or raise PARSE_SECONDS and re-index."
        slowest = 0.0
        for number in numbers:
            began = time.monotonic()
            if began + 3 * slowest > file.job.deadline:
                break
            texts[number] = _recognise(picture(number))
            slowest = max(slowest, time.monotonic() - began)
    if unread := numbers[len(texts) :]:
        draft.warnings.append(f"Scanned pages were not read: {page_ranges(unread)}. {advice}")
    return texts


def page_ranges(numbers: Sequence[int]) -> str:
    runs = (list(run) for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0][1]}-{run[-1][1]}" if run[1:] else str(run[0][1]) for run in runs)


@cache
def _engine() -> Any:
    try:
        from rapidocr import RapidOCR

        return RapidOCR(params={"Global.log_level": "error"})
    except (ImportError, OSError) as error:
        raise ProcessingError(
            f"OCR is installed but cannot start: {error}. Mend the installation, and retry.",
            code="missing_extra",
        ) from error


def _recognise(image: "Image") -> str:
    found = _engine()(image.convert("RGB"))
    text, baseline = "", 0.0
    for at, words in enumerate(found.txts or ()):
        top, bottom = found.boxes[at][:, 1].min(), found.boxes[at][:, 1].max()
        text += (" " if abs(bottom - baseline) < (bottom - top) / 2 else "\n") + words
        baseline = bottom
    # A lone character or two is what the engine sees in a photograph.
    return text.strip() if sum(map(str.isalnum, text)) > 2 else ""
