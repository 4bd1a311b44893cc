import uuid

import django.core.validators
import django.db.models.deletion
import django.db.models.expressions
from django.conf import settings
from django.db import migrations, models

import sluice.ingestion.models.base


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Document",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=sluice.ingestion.models.base.ordered_uuid,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("number", models.PositiveIntegerField(editable=False)),
                (
                    "external_id",
                    models.CharField(
                        blank=True, max_length=512, null=True, verbose_name="external id"
                    ),
                ),
                ("name", models.CharField(max_length=1000, verbose_name="name")),
                ("metadata", models.JSONField(blank=True, default=dict, verbose_name="metadata")),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                ("content_hash", models.CharField(editable=False, max_length=64)),
                (
                    "media_type",
                    models.CharField(editable=False, max_length=100, verbose_name="media type"),
                ),
                ("size", models.PositiveBigIntegerField(editable=False, verbose_name="size")),
                (
                    "passage_count",
                    models.PositiveIntegerField(default=0, editable=False, verbose_name="passages"),
                ),
                ("file_properties", models.JSONField(default=dict, editable=False)),
                ("front_matter", models.JSONField(default=dict, editable=False)),
                ("warnings", models.JSONField(default=list, editable=False)),
                ("change_number", models.PositiveBigIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(editable=False, verbose_name="created")),
                ("updated_at", models.DateTimeField(editable=False, verbose_name="updated")),
                ("seen_at", models.DateTimeField(editable=False, verbose_name="last submitted")),
            ],
        ),
        migrations.CreateModel(
            name="Tenant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(max_length=64, unique=True, verbose_name="slug")),
                ("name", models.CharField(blank=True, max_length=200, verbose_name="name")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                (
                    "weight",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Overrides the plan's.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="weight",
                    ),
                ),
                (
                    "concurrency",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Overrides the plan's.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="concurrency",
                    ),
                ),
                ("paused", models.BooleanField(default=False, verbose_name="paused")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
            ],
            options={
                "permissions": [
                    ("view_all_tenants", "Can see every tenant's queue"),
                    ("read_content", "Can read documents' content in every visible tenant"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ordinal", models.PositiveIntegerField()),
                ("text", models.TextField()),
                ("start", models.PositiveIntegerField()),
                ("end", models.PositiveIntegerField()),
                ("page", models.PositiveIntegerField(null=True)),
                ("headings", models.JSONField(default=list)),
                ("vector", models.BinaryField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Plan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(unique=True, verbose_name="name")),
                (
                    "is_default",
                    models.BooleanField(
                        default=False,
                        help_text="Applies to tenants that have no plan.",
                        verbose_name="default",
                    ),
                ),
                (
                    "weight",
                    models.PositiveIntegerField(
                        default=1,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="weight",
                    ),
                ),
                (
                    "concurrency",
                    models.PositiveIntegerField(
                        default=1,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="concurrency",
                    ),
                ),
                (
                    "burst",
                    models.BooleanField(
                        default=True,
                        help_text="May borrow workers that would otherwise idle.",
                        verbose_name="burst",
                    ),
                ),
                (
                    "queue",
                    models.CharField(default="sluice", max_length=100, verbose_name="RQ queue"),
                ),
                (
                    "max_documents",
                    models.PositiveBigIntegerField(blank=True, null=True, verbose_name="documents"),
                ),
                (
                    "max_bytes",
                    models.PositiveBigIntegerField(
                        blank=True, null=True, verbose_name="stored bytes"
                    ),
                ),
                (
                    "max_passages",
                    models.PositiveBigIntegerField(blank=True, null=True, verbose_name="passages"),
                ),
                (
                    "max_batch",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="batch size"),
                ),
                (
                    "max_backlog",
                    models.PositiveBigIntegerField(
                        blank=True, null=True, verbose_name="waiting backlog"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.SlugField(max_length=64, verbose_name="code")),
                ("name", models.CharField(blank=True, max_length=200, verbose_name="name")),
                ("kind", models.CharField(default="upload", max_length=32, verbose_name="kind")),
                (
                    "chunk_size",
                    models.PositiveIntegerField(
                        default=1000,
                        help_text="In characters.",
                        validators=[
                            django.core.validators.MinValueValidator(50),
                            django.core.validators.MaxValueValidator(20000),
                        ],
                        verbose_name="passage size",
                    ),
                ),
                (
                    "chunk_overlap",
                    models.PositiveIntegerField(default=0, verbose_name="passage overlap"),
                ),
                (
                    "fields",
                    models.JSONField(
                        blank=True, default=list, editable=False, verbose_name="declared fields"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
            ],
        ),
        migrations.CreateModel(
            name="SyncItem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("external_id", models.CharField(max_length=512)),
                ("listed", models.TextField()),
                ("run", models.PositiveIntegerField()),
                ("due", models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("parsing", "Parsing"),
                            ("splitting", "Splitting"),
                            ("indexing", "Indexing"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("paused", "Paused"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=10,
                    ),
                ),
                ("error_code", models.CharField(blank=True, max_length=50)),
                ("documents", models.BigIntegerField(default=0)),
            ],
            options={
                "verbose_name_plural": "tallies",
            },
        ),
        migrations.CreateModel(
            name="Trash",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
            ],
            options={
                "verbose_name_plural": "trash",
            },
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=sluice.ingestion.models.base.ordered_uuid,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("file", models.CharField(blank=True, max_length=200)),
                ("file_name", models.CharField(max_length=1000)),
                ("text", models.TextField(blank=True)),
                ("content_hash", models.CharField(max_length=64)),
                ("size", models.PositiveBigIntegerField()),
                ("stamp", models.CharField(blank=True, max_length=200)),
                ("chunk_size", models.PositiveIntegerField()),
                ("chunk_overlap", models.PositiveIntegerField()),
                ("embedder", models.CharField(blank=True, max_length=200)),
                ("passage_count", models.PositiveIntegerField(null=True)),
                ("findings", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="IndexingStatus",
            fields=[
                (
                    "document",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="status",
                        serialize=False,
                        to="sluice_ingestion.document",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("parsing", "Parsing"),
                            ("splitting", "Splitting"),
                            ("indexing", "Indexing"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("paused", "Paused"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="waiting",
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                ("position", models.PositiveBigIntegerField()),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                ("tries", models.PositiveIntegerField(default=0)),
                ("not_before", models.DateTimeField(null=True)),
                ("alone", models.BooleanField(default=False)),
                ("token", models.CharField(blank=True, max_length=32)),
                ("lease_until", models.DateTimeField(null=True)),
                ("progress", models.FloatField(default=0, verbose_name="progress")),
                ("seconds", models.JSONField(default=dict)),
                ("error_code", models.CharField(blank=True, max_length=50, verbose_name="cause")),
                ("error_message", models.TextField(blank=True, verbose_name="error")),
                ("queued_at", models.DateTimeField(verbose_name="queued")),
                ("started_at", models.DateTimeField(null=True, verbose_name="started")),
                ("finished_at", models.DateTimeField(null=True, verbose_name="finished")),
                ("updated_at", models.DateTimeField(verbose_name="last update")),
            ],
            options={
                "verbose_name_plural": "indexing statuses",
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("completed", "Completed"),
                            ("retrying", "To be tried again"),
                            ("failed", "Failed"),
                        ],
                        max_length=10,
                        verbose_name="outcome",
                    ),
                ),
                ("seconds", models.JSONField(default=dict)),
                ("error_code", models.CharField(blank=True, max_length=50, verbose_name="cause")),
                ("error_message", models.TextField(blank=True, verbose_name="error")),
                ("traceback", models.TextField(blank=True)),
                ("started_at", models.DateTimeField(verbose_name="started")),
                ("finished_at", models.DateTimeField(verbose_name="finished")),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="history",
                        to="sluice_ingestion.document",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Ledger",
            fields=[
                (
                    "tenant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="ledger",
                        serialize=False,
                        to="sluice_ingestion.tenant",
                    ),
                ),
                ("feed_number", models.PositiveBigIntegerField(default=0)),
                ("feed_token", models.CharField(blank=True, max_length=16)),
                ("last_number", models.PositiveIntegerField(default=0)),
                ("last_position", models.PositiveBigIntegerField(default=0)),
                ("documents", models.BigIntegerField(default=0)),
                ("stored_bytes", models.BigIntegerField(default=0)),
                ("passages", models.BigIntegerField(default=0)),
                ("embedder", models.CharField(blank=True, max_length=200)),
                ("active", models.BooleanField(default=False)),
                ("queue", models.CharField(blank=True, max_length=100)),
                ("used", models.FloatField(default=0)),
                ("reached", models.FloatField(default=0)),
                ("pace", models.FloatField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="document",
            name="tenant",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="documents",
                to="sluice_ingestion.tenant",
            ),
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveBigIntegerField()),
                ("token", models.CharField(max_length=16)),
                ("documents", models.JSONField()),
                ("passages", models.JSONField()),
                ("created_at", models.DateTimeField()),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="sluice_ingestion.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=200, verbose_name="name")),
                (
                    "prefix",
                    models.CharField(editable=False, max_length=16, verbose_name="starts with"),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "access",
                    models.CharField(
                        choices=[("read", "Read"), ("write", "Read and write")],
                        default="write",
                        max_length=5,
                        verbose_name="access",
                    ),
                ),
                (
                    "scope_sources",
                    models.JSONField(blank=True, null=True, verbose_name="scope: sources"),
                ),
                (
                    "scope_filter",
                    models.JSONField(blank=True, null=True, verbose_name="scope: filter"),
                ),
                (
                    "requests_per_minute",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="requests a minute",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                (
                    "revoked_at",
                    models.DateTimeField(
                        blank=True, editable=False, null=True, verbose_name="revoked"
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to="sluice_ingestion.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name": "API key",
            },
        ),
        migrations.CreateModel(
            name="Activity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("period", models.DateTimeField()),
                ("started", models.PositiveIntegerField(default=0)),
                ("completed", models.PositiveIntegerField(default=0)),
                ("failed", models.PositiveIntegerField(default=0)),
                ("waited", models.FloatField(default=0)),
                ("worked", models.FloatField(default=0)),
                ("parsing", models.FloatField(default=0)),
                ("splitting", models.FloatField(default=0)),
                ("indexing", models.FloatField(default=0)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="sluice_ingestion.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "activity",
            },
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("viewer", "Viewer"), ("operator", "Operator")],
                        default="viewer",
                        max_length=10,
                        verbose_name="role",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="sluice_ingestion.tenant",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sluice_memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="tenant",
            name="plan",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="tenants",
                to="sluice_ingestion.plan",
            ),
        ),
        migrations.AddConstraint(
            model_name="plan",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_default", True)),
                fields=("is_default",),
                name="sluice_one_default_plan",
                violation_error_message="Another plan is the default already.",
            ),
        ),
        migrations.AddConstraint(
            model_name="plan",
            constraint=models.CheckConstraint(
                condition=models.Q(("concurrency__gte", 1), ("weight__gte", 1)),
                name="sluice_plan_can_run",
            ),
        ),
        migrations.CreateModel(
            name="Sync",
            fields=[
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="sync",
                        serialize=False,
                        to="sluice_ingestion.source",
                    ),
                ),
                ("options", models.JSONField(default=dict, verbose_name="options")),
                ("secret", models.TextField(blank=True, editable=False)),
                (
                    "every_minutes",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="minutes between runs"
                    ),
                ),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                ("again", models.BooleanField(default=False)),
                ("token", models.CharField(blank=True, max_length=32)),
                ("lease_until", models.DateTimeField(null=True)),
                ("run", models.PositiveIntegerField(default=0)),
                (
                    "phase",
                    models.CharField(
                        blank=True,
                        choices=[("listing", "Listing"), ("deleting", "Deleting")],
                        max_length=10,
                    ),
                ),
                ("cursor", models.TextField(default="null")),
                ("tries", models.PositiveIntegerField(default=0)),
                ("counts", models.JSONField(default=dict)),
                ("problems", models.JSONField(default=list)),
                ("gap", models.TextField(blank=True)),
                ("error_code", models.CharField(blank=True, max_length=50, verbose_name="cause")),
                ("error_message", models.TextField(blank=True, verbose_name="error")),
                ("started_at", models.DateTimeField(null=True, verbose_name="started")),
                ("finished_at", models.DateTimeField(null=True, verbose_name="finished")),
                ("succeeded_at", models.DateTimeField(null=True, verbose_name="last success")),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.AddField(
            model_name="source",
            name="tenant",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="sources",
                to="sluice_ingestion.tenant",
            ),
        ),
        migrations.AddField(
            model_name="document",
            name="source",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="documents",
                to="sluice_ingestion.source",
            ),
        ),
        migrations.AddField(
            model_name="tally",
            name="source",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="sluice_ingestion.source",
            ),
        ),
        migrations.AddField(
            model_name="tally",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="sluice_ingestion.tenant",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="document",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="versions",
                to="sluice_ingestion.document",
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="version",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="passages",
                to="sluice_ingestion.version",
            ),
        ),
        migrations.AddField(
            model_name="document",
            name="pending",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="sluice_ingestion.version",
            ),
        ),
        migrations.AddField(
            model_name="document",
            name="published",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="sluice_ingestion.version",
            ),
        ),
        migrations.AddField(
            model_name="indexingstatus",
            name="source",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="sluice_ingestion.source",
            ),
        ),
        migrations.AddField(
            model_name="indexingstatus",
            name="tenant",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="sluice_ingestion.tenant",
            ),
        ),
        migrations.AddIndex(
            model_name="ledger",
            index=models.Index(
                condition=models.Q(("active", True)),
                fields=["queue", "used", "tenant"],
                name="sluice_next_up",
            ),
        ),
        migrations.AddIndex(
            model_name="ledger",
            index=models.Index(fields=["queue", "reached"], name="sluice_queue_clock"),
        ),
        migrations.AddConstraint(
            model_name="change",
            constraint=models.UniqueConstraint(
                fields=("tenant", "number"), name="sluice_change_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="activity",
            constraint=models.UniqueConstraint(fields=("period", "tenant"), name="sluice_activity"),
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(fields=("tenant", "user"), name="sluice_one_role"),
        ),
        migrations.AddField(
            model_name="syncitem",
            name="sync",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="items",
                to="sluice_ingestion.sync",
            ),
        ),
        migrations.AddField(
            model_name="sync",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="sluice_ingestion.tenant",
            ),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(
                fields=("tenant", "code"), name="sluice_source_code"
            ),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.CheckConstraint(
                condition=models.Q(("code", "dashboard"), _negated=True),
                name="sluice_source_code_free",
                violation_error_message="The code 'dashboard' is reserved.",
            ),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "chunk_overlap__lte",
                        django.db.models.expressions.CombinedExpression(
                            models.F("chunk_size"), "/", models.Value(2)
                        ),
                    )
                ),
                name="sluice_source_overlap",
                violation_error_message="The overlap can be half the passage size at most.",
            ),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(
                fields=("source", "state", "error_code"), name="sluice_tally"
            ),
        ),
        migrations.AddConstraint(
            model_name="passage",
            constraint=models.UniqueConstraint(
                fields=("version", "ordinal"), name="sluice_passage_ordinal"
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(fields=["source", "number"], name="sluice_document_source"),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("external_id__isnull", True)),
                fields=["source", "content_hash"],
                name="sluice_document_content",
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("pending__isnull", False)),
                fields=["id", "name"],
                name="sluice_document_unfinished",
            ),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.UniqueConstraint(
                fields=("tenant", "number"), name="sluice_document_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id__isnull", False)),
                fields=("external_id", "source"),
                name="sluice_external_id",
            ),
        ),
        migrations.AddIndex(
            model_name="indexingstatus",
            index=models.Index(
                fields=["tenant", "state", "not_before", "position"], name="sluice_status_line"
            ),
        ),
        migrations.AddIndex(
            model_name="indexingstatus",
            index=models.Index(
                fields=["state", "updated_at", "document", "source", "error_code"],
                name="sluice_status_recent",
            ),
        ),
        migrations.AddIndex(
            model_name="indexingstatus",
            index=models.Index(
                fields=["source", "state", "updated_at"], name="sluice_status_source"
            ),
        ),
        migrations.AddIndex(
            model_name="indexingstatus",
            index=models.Index(
                condition=models.Q(("lease_until__isnull", False)),
                fields=["lease_until"],
                name="sluice_status_leased",
            ),
        ),
        migrations.AddIndex(
            model_name="indexingstatus",
            index=models.Index(
                condition=models.Q(("not_before__isnull", False)),
                fields=["not_before"],
                name="sluice_status_backing_off",
            ),
        ),
        migrations.AddConstraint(
            model_name="indexingstatus",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state__in", ("parsing", "splitting", "indexing")), _negated=True),
                    ("lease_until__isnull", False),
                    _connector="OR",
                ),
                name="sluice_running_is_leased",
            ),
        ),
        migrations.AddIndex(
            model_name="syncitem",
            index=models.Index(
                condition=models.Q(("due", True)),
                fields=["sync", "run", "id"],
                name="sluice_sync_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="syncitem",
            constraint=models.UniqueConstraint(
                fields=("sync", "external_id"), name="sluice_sync_item"
            ),
        ),
    ]
