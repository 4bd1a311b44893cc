from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from sluice.ingestion.errors import Invalid, NotFound
from sluice.ingestion.models.base import OwnerManager, PrimaryManager, Record, ordered_uuid
from sluice.ingestion.models.tenants import Tenant

if TYPE_CHECKING:
    from sluice.ingestion.models.statuses import IndexingStatus

MAX_NAME = 1000
MAX_EXTERNAL_ID = 512
UPLOAD = "upload"


class Source(Record):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="sources", db_index=False)
    code = models.SlugField(_("code"), max_length=64)
    name = models.CharField(_("name"), max_length=200, blank=True)
    kind = models.CharField(_("kind"), max_length=32, default=UPLOAD)
    chunk_size = models.PositiveIntegerField(
        _("passage size"),
        default=1000,
        validators=[MinValueValidator(50), MaxValueValidator(20_000)],
        help_text=_("In characters."),
    )
    chunk_overlap = models.PositiveIntegerField(_("passage overlap"), default=0)
    # The declared fields. Only the metadata app reads and writes them.
    fields = models.JSONField(_("declared fields"), default=list, blank=True, editable=False)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)

    objects: ClassVar[PrimaryManager[Self]] = OwnerManager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "code"], name="sluice_source_code"),
            models.CheckConstraint(
                condition=~models.Q(code="dashboard"),
                name="sluice_source_code_free",
                violation_error_message=_("The code 'dashboard' is reserved."),
            ),
            models.CheckConstraint(
                condition=models.Q(chunk_overlap__lte=models.F("chunk_size") / 2),
                name="sluice_source_overlap",
                violation_error_message=_("The overlap can be half the passage size at most."),
            ),
        ]

    def __str__(self) -> str:
        return self.code

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        from sluice.ingestion.sources import delete_source

        delete_source(self.tenant, self)
        return 1, {self._meta.label: 1}


class Documents(models.QuerySet["Document"]):
    def update(self, **values: Any) -> int:
        from sluice.ingestion import orm

        if any(self.model._meta.get_field(name).editable for name in values):
            return orm.update(self, values)
        return super().update(**values)

    def delete(self) -> tuple[int, dict[str, int]]:
        from sluice.ingestion import orm

        count = orm.delete(self)
        return count, {self.model._meta.label: count}

    vars(delete).update(vars(models.QuerySet.delete))


DocumentManager = PrimaryManager.from_queryset(Documents)


class Document(Record):
    id = models.UUIDField(primary_key=True, default=ordered_uuid, editable=False)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="documents", db_index=False)
    source = models.ForeignKey(Source, models.RESTRICT, related_name="documents", db_index=False)
    # Counts from 1 in each tenant and is never used again: the document's id in feed and index.
    number = models.PositiveIntegerField(editable=False)
    external_id = models.CharField(  # noqa: DJ001 - null, so that many may have none
        _("external id"), max_length=MAX_EXTERNAL_ID, null=True, blank=True
    )
    name = models.CharField(_("name"), max_length=MAX_NAME)
    metadata = models.JSONField(_("metadata"), default=dict, blank=True)
    enabled = models.BooleanField(_("enabled"), default=True)

    # Of the content submitted last
    content_hash = models.CharField(max_length=64, editable=False)
    media_type = models.CharField(_("media type"), max_length=100, editable=False)
    size = models.PositiveBigIntegerField(_("size"), editable=False)

    # Of the published version
    passage_count = models.PositiveIntegerField(_("passages"), default=0, editable=False)
    file_properties = models.JSONField(default=dict, editable=False)  # the `$file.` keys
    front_matter = models.JSONField(default=dict, editable=False)  # its part of `metadata`
    warnings = models.JSONField(default=list, editable=False)  # such as pages that were not read

    # Versions are deleted along with their document or by publishing, so no constraint is needed,
    # and one would cost two more indexes.
    published = models.ForeignKey(
        "Version",
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
        editable=False,
    )
    pending = models.ForeignKey(
        "Version",
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
        editable=False,
    )

    change_number = models.PositiveBigIntegerField(default=0, editable=False)  # its last Change
    created_at = models.DateTimeField(_("created"), editable=False)
    updated_at = models.DateTimeField(_("updated"), editable=False)
    seen_at = models.DateTimeField(_("last submitted"), editable=False)

    objects: ClassVar[PrimaryManager[Self]] = DocumentManager()

    status: "IndexingStatus"
    # Set on what `submit` returns: created, replaced, metadata_updated or unchanged.
    outcome: str | None = None

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "number"], name="sluice_document_number"),
            # The id comes first, so that staff can find a document by it alone.
            models.UniqueConstraint(
                fields=["external_id", "source"],
                condition=models.Q(external_id__isnull=False),
                name="sluice_external_id",
            ),
        ]
        indexes = [
            # A source's documents, in order
            models.Index(fields=["source", "number"], name="sluice_document_source"),
            # Has this been submitted before?
            models.Index(
                fields=["source", "content_hash"],
                condition=models.Q(external_id__isnull=True),
                name="sluice_document_content",
            ),
            # The names in the dashboard's tabs
            models.Index(
                fields=["id", "name"],
                condition=models.Q(pending__isnull=False),
                name="sluice_document_unfinished",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def save(self, *, update_fields: Iterable[str] | None = None, **kwargs: Any) -> None:
        """Writes the editable fields only: a worker may have changed the others meanwhile."""
        if self._state.adding:
            raise Invalid("Documents are made by `sluice.submit`.")
        if update_fields is None:
            update_fields = [each.attname for each in self._meta.fields if each.editable]
        values = {name: getattr(self, name) for name in update_fields}
        if values and not Document.objects.filter(pk=self.pk).update(**values):
            raise NotFound("There is no such document.")

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        from sluice.ingestion.documents import delete

        delete(self.tenant, self)
        return 1, {self._meta.label: 1}

    @property
    def latest(self) -> "Version":
        """The content submitted last. A document always has at least one version."""
        version = self.pending or self.published
        assert version is not None
        return version


class Version(Record):
    """Content, as a stored file or as text, and how it was split and embedded."""

    id = models.UUIDField(primary_key=True, default=ordered_uuid, editable=False)
    document = models.ForeignKey(Document, models.CASCADE, related_name="versions")
    file = models.CharField(max_length=200, blank=True)  # its name in storage; blank for text
    file_name = models.CharField(max_length=MAX_NAME)  # as submitted, a hint for the parser
    text = models.TextField(blank=True)
    content_hash = models.CharField(max_length=64)
    size = models.PositiveBigIntegerField()
    stamp = models.CharField(max_length=200, blank=True)  # a connector's mark of this content
    chunk_size = models.PositiveIntegerField()
    chunk_overlap = models.PositiveIntegerField()
    embedder = models.CharField(max_length=200, blank=True)  # made the vectors; blank for none
    passage_count = models.PositiveIntegerField(null=True)  # null until all passages are staged
    findings = models.JSONField(default=dict)  # what the parser found, until it is published
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.file_name


class Passage(Record):
    """Never changes once its version is published."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="passages", db_index=False)
    ordinal = models.PositiveIntegerField()  # from 0
    text = models.TextField()
    start = models.PositiveIntegerField()  # offsets in the parsed text
    end = models.PositiveIntegerField()
    page = models.PositiveIntegerField(null=True)  # or slide, or sheet
    headings = models.JSONField(default=list)
    vector = models.BinaryField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["version", "ordinal"], name="sluice_passage_ordinal")
        ]

    def __str__(self) -> str:
        return self.text[:60]


class Trash(Record):
    """A stored file, or a folder of them, whose rows are gone and which is yet to be removed."""

    name = models.CharField(max_length=200)

    class Meta:
        verbose_name_plural = _("trash")

    def __str__(self) -> str:
        return self.name
