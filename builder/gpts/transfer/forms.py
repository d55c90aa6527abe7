"""The forms of "Bring your GPT". Each makes a draft, and says what its owner should know."""

from pathlib import Path
from tempfile import TemporaryDirectory

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from builder.accounts.models import User
from builder.functions import stored
from builder.functions.forms.base import DisplayText
from builder.functions.kinds.openapi import document
from builder.functions.kinds.openapi.form import base_url_field
from builder.functions.kinds.openapi.function import OpenApi
from builder.gpts import spec as limits
from builder.gpts.draft_form import StartersField
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.gpts.transfer import assistant, importer, unpacking
from builder.knowledge.formats import MAX_BYTES

CODE_ATTRIBUTES = {"rows": 6, "class": "mono", "spellcheck": "false"}
UPLOAD_LIMITS = {"files": settings.DATA_UPLOAD_MAX_NUMBER_FILES, "megabytes": MAX_BYTES // 2**20}
FILES_HELP = format_lazy(
    _("Up to {files} files and {megabytes} MB in all. You can add more in the editor."),
    **UPLOAD_LIMITS,
)
EXPORT_HELP = format_lazy(
    _("Up to {megabytes} MB. It holds no secrets: you will be told which to enter."),
    **UPLOAD_LIMITS,
)


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.Field):
    widget = FilesInput


class BringForm(forms.Form):
    """One source that a GPT can be brought from."""

    title: DisplayText

    def bring(self, owner: User) -> tuple[GPT, list[str]]:
        """The new draft, and what its owner should know."""
        raise NotImplementedError

    def problems(self) -> list[str]:
        return [f"{field.label}: {error}" for field in self for error in field.errors]

    def _create(self, spec: Spec, owner: User) -> GPT:
        with importer.all_or_nothing(spec):
            for field in ("knowledge", "interpreter_files"):
                for file in self.cleaned_data.get(field, []):
                    added = importer.add_file(owner, file.name, file)
                    importer.add_knowledge(
                        spec, added, for_interpreter=field == "interpreter_files"
                    )
            return GPT.objects.create(owner=owner, draft=spec.stored())


class CustomGptForm(BringForm):
    prefix = "custom"
    title = _("A custom GPT from ChatGPT")

    name = forms.CharField(label=_("Name"), max_length=limits.MAX_NAME_LENGTH)
    description = forms.CharField(
        label=_("Description"), required=False, max_length=limits.MAX_DESCRIPTION_LENGTH
    )
    instructions = forms.CharField(
        label=_("Instructions"),
        required=False,
        max_length=limits.MAX_INSTRUCTIONS_LENGTH,
        widget=forms.Textarea({"rows": 6}),
    )
    starters = StartersField()
    knowledge = FilesField(
        label=_("Knowledge files"),
        required=False,
        help_text=FILES_HELP,
    )
    schema = forms.CharField(
        label=_("Actions schema"),
        required=False,
        strip=False,
        help_text=_("OpenAPI, as JSON or YAML. Its key is entered afterwards, in the editor."),
        widget=forms.Textarea(CODE_ATTRIBUTES),
    )
    base_url = base_url_field()

    def bring(self, owner: User) -> tuple[GPT, list[str]]:
        cleaned = self.cleaned_data
        spec = Spec(
            name=cleaned["name"],
            description=cleaned["description"],
            starters=cleaned["starters"],
            instructions=cleaned["instructions"].replace("\r\n", "\n"),
        )
        notes = []
        if cleaned["schema"].strip():
            notes = self._add_actions(spec)
        gpt = self._create(spec, owner)
        return gpt, [*notes, *importer.still_needed(gpt)]

    def _add_actions(self, spec: Spec) -> list[str]:
        base_url = self.cleaned_data["base_url"]
        try:
            source = document.text_of(self.cleaned_data["schema"].replace("\r\n", "\n").encode())
            parsed = document.read(source, base_url)
        except ValueError as error:
            raise ValidationError(f"{self['schema'].label}: {error}") from None
        function = OpenApi(
            name=parsed.title,
            url=parsed.url,
            base_url=base_url,
            operations=parsed.operations,
            auth=parsed.auth,
            document=stored.store(source),
        )
        spec.functions.append(function)
        if parsed.auth.kind != "none":
            return parsed.warnings
        # ChatGPT keeps an action's authentication beside its schema, not in it.
        note = _("If %(name)s needs a key, enter it in the editor.") % {"name": parsed.title}
        return [*parsed.warnings, note]


class AssistantForm(BringForm):
    prefix = "assistant"
    title = _("An assistant from the Assistants API")

    json = forms.CharField(
        label=_("Assistant object"),
        help_text=_("The JSON that GET /v1/assistants/{id} gave you."),
        widget=forms.Textarea(CODE_ATTRIBUTES),
    )
    knowledge = FilesField(label=_("Files to search"), required=False)
    interpreter_files = FilesField(
        label=_("Files for the code interpreter"),
        required=False,
        help_text=FILES_HELP,
    )

    def bring(self, owner: User) -> tuple[GPT, list[str]]:
        cleaned = self.cleaned_data
        has_files = bool(cleaned["knowledge"] or cleaned["interpreter_files"])
        spec, notes = assistant.read(cleaned["json"], has_files)
        gpt = self._create(spec, owner)
        return gpt, [*notes, *importer.still_needed(gpt)]


class FileForm(BringForm):
    prefix = "file"
    title = _("An export from GPTsmith")

    file = forms.FileField(
        label=_(".gpt file"),
        help_text=EXPORT_HELP,
    )

    def bring(self, owner: User) -> tuple[GPT, list[str]]:
        with TemporaryDirectory() as scratch:
            path = Path(scratch) / "upload.gpt"
            with path.open("wb") as copy:
                copy.writelines(self.cleaned_data["file"].chunks())
            gpt, notes = importer.import_gpt(path, owner, unfinished=True)
        return gpt, [*unpacking.fetching_notes(gpt), *notes]


FORMS: dict[str, type[BringForm]] = {
    "custom": CustomGptForm,
    "assistant": AssistantForm,
    "file": FileForm,
}
