"""Parses, splits and embeds a batch, for one slice of time. It writes nothing."""

from collections import defaultdict
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from sluice.ingestion import files, parsing
from sluice.ingestion.cleaning import clean
from sluice.ingestion.embedding import Embedder, get_embedder, pack, passage_input
from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.models import Document, Passage, State
from sluice.ingestion.plans import check_quota
from sluice.ingestion.queue.batches import Batch

# Of a long document, the embedder's batches that are read for one slice
RESUMED_BATCHES = 16
RESUMED_AT_LEAST = 64


@dataclass
class Work:
    """What a slice has done with one document."""

    document: Document
    passages: list[Passage] = field(default_factory=list)
    parsed: bool = False  # in this slice, so the passages are all of them, and not saved yet
    restaged: bool = False  # they replace those staged for another embedder
    beyond: int | None = None  # the first passage without a vector that was not read
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    error: Exception | None = None
    suspect: bool = False  # the embedder refused it or a document sent along with it

    def first_missing(self) -> int | None:
        if not self.document.latest.embedder:
            return None
        return next((each.ordinal for each in self.passages if each.vector is None), self.beyond)


Todo = list[tuple[Work, Passage]]


def process(batch: Batch) -> list[Work]:
    """The work done, in order. Documents that there was no time for are left out.

    Short documents share the embedder's batches. Whatever is left of them goes into the next
    call, so none is finished ahead of an earlier one.
    """
    done: list[Work] = []
    todo: Todo = []
    published = batch.passages
    for document in batch.documents:
        done.append(work := Work(document))
        try:
            embedder = get_embedder()
            _read(batch, work, embedder)
            more = (document.latest.passage_count or 0) - document.passage_count
            check_quota(batch.plan.max_passages, published, more, "passages")
            published += more
        except Exception as error:
            work.error = error
        else:
            if embedder:
                todo += [(work, passage) for passage in work.passages if passage.vector is None]
                if not _embed_whole_batches(batch, embedder, todo):
                    return done
        if batch.is_over():
            break
    if todo and (embedder := get_embedder()):
        _embed(batch, embedder, todo)
    return done


def _read(batch: Batch, work: Work, embedder: Embedder | None) -> None:
    version = work.document.latest
    model = embedder.name if embedder else ""
    if version.passage_count is None or version.embedder != model:
        _parse(batch, work, model)
    elif embedder:
        _resume(work, max(RESUMED_AT_LEAST, embedder.batch_size * RESUMED_BATCHES))


def _parse(batch: Batch, work: Work, model: str) -> None:
    batch.stage = State.PARSING
    version, began = work.document.latest, monotonic()
    try:
        content: bytes | str = version.text
        if version.file:
            with files.open_version(version) as file:
                content = file.read()
        reading = parsing.read(
            content,
            version.file_name,
            chunk_size=version.chunk_size,
            chunk_overlap=version.chunk_overlap,
            on_parsed=lambda: setattr(batch, "stage", State.SPLITTING),
        )
    finally:
        work.seconds["parsing"] += monotonic() - began
    work.seconds["parsing"] -= reading.split_seconds
    work.seconds["splitting"] += reading.split_seconds
    findings: dict[str, Any] = {
        "media_type": reading.media_type,
        "properties": reading.properties,
        "front_matter": reading.front_matter,
        "warnings": reading.warnings,
    }
    known = _known_vectors(work.document, model)
    for ordinal, chunk in enumerate(reading.chunks):
        text, headings = clean(chunk.text), clean(list(chunk.headings))
        passage = Passage(
            version_id=version.pk,
            ordinal=ordinal,
            text=text,
            start=chunk.start,
            end=chunk.end,
            page=chunk.page,
            headings=headings,
            vector=known.get((text, *headings)),
        )
        work.passages.append(passage)
    version.findings, version.embedder = clean(findings), model
    work.parsed, work.restaged = True, version.passage_count is not None
    version.passage_count = len(work.passages)


def _known_vectors(document: Document, model: str) -> dict[tuple[str, ...], bytes]:
    if not (model and document.published_id):
        return {}
    old = Passage.objects.filter(version=document.published_id, version__embedder=model)
    return {
        (text, *headings): bytes(vector)
        for text, headings, vector in old.values_list("text", "headings", "vector")
        if vector
    }


def _resume(work: Work, most: int) -> None:
    version = work.document.latest
    reached = int(work.document.status.progress * (version.passage_count or 0))
    missing = version.passages.filter(ordinal__gte=reached - 1, vector=None).order_by("ordinal")
    work.passages = list(missing[: most + 1])
    if len(work.passages) > most:
        work.beyond = work.passages.pop().ordinal


def _embed_whole_batches(batch: Batch, embedder: Embedder, todo: Todo) -> bool:
    """Leaves less than one batch in `todo`. False if a fault or the time has stopped it."""
    size = embedder.batch_size
    while len(todo) >= size:
        if not _embed(batch, embedder, todo[:size]):
            return False
        del todo[:size]
        if todo and batch.is_over():
            return False
    return True


def _embed(batch: Batch, embedder: Embedder, todo: Todo) -> bool:
    batch.stage, began = State.INDEXING, monotonic()
    texts = [passage_input(work.document.name, each.headings, each.text) for work, each in todo]
    try:
        vectors = [pack(vector) for vector in embedder.embed(texts)]
        if len(vectors) != len(texts):
            raise ValueError(f"The embedder gave {len(vectors)} vectors for {len(texts)} texts.")
    except Exception as error:
        outage = isinstance(error, ProcessingError) and not error.permanent
        for work, _ in todo:
            if outage or todo[0][0] is todo[-1][0]:
                work.error = error
            else:
                work.suspect = True
        return False
    finally:
        share = (monotonic() - began) / len(todo)
        for work, _ in todo:
            work.seconds["indexing"] += share
    for (_, passage), vector in zip(todo, vectors, strict=True):
        passage.vector = vector
    return True
