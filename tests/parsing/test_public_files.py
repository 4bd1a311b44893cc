import csv
import unicodedata
from importlib.util import find_spec

from sluice.ingestion.parsing import read
from tests.parsing.making import failure


def folded(text):
    return " ".join(unicodedata.normalize("NFKC", text).split())


def test_every_public_file_gives_its_phrase_or_its_reason_under_any_name(shared_data):
    with (shared_data / "files/MANIFEST.tsv").open(encoding="utf-8") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert rows
    for row in rows:
        content = (shared_data / "files" / row["file"]).read_bytes()
        for name in (row["file"], "wrong.DOCX"):
            if row["phrase"]:
                passages = [folded(chunk.text) for chunk in read(content, name).chunks]
                assert any(folded(row["phrase"]) in text for text in passages), row["file"]
            elif "encrypted" in row["no_text_reason"]:
                assert failure(content, name).code == "encrypted", row["file"]
            elif not find_spec("rapidocr"):
                assert failure(content, name).code == "no_text", row["file"]
