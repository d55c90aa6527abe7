"""The pages about the API: keys in Settings, and a GPT's tab in the editor."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from builder.accounts.models import ApiKey
from builder.accounts.requests import UserRequest
from builder.gpts.models import GPT
from builder.gpts.views.access import editable

SAMPLES = {
    "curl": """\
curl %(base)s/chat/completions \\
  -H "Authorization: Bearer $GPTSMITH_KEY" -H "Content-Type: application/json" \\
  -d '{"model": "%(id)s", "messages": [{"role": "user", "content": "Hello"}]}'""",
    "Python": """\
import os
from openai import OpenAI

client = OpenAI(base_url="%(base)s", api_key=os.environ["GPTSMITH_KEY"])
response = client.responses.create(model="%(id)s", input="Hello")
print(response.output_text)""",
    "MCP": "%(base)s/mcp/%(id)s",
}


class KeyForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100, required=False)
    gpt = forms.ChoiceField(label=_("It opens"), required=False)
    daily_tokens = forms.IntegerField(
        label=_("Tokens a day"),
        required=False,
        min_value=1,
        max_value=2**31 - 1,
        widget=forms.NumberInput({"placeholder": _("No limit")}),
    )


def keys(request: UserRequest) -> HttpResponse:
    gpts = GPT.objects.usable_by(request.user.pk).select_related("published")
    names = {gpt.pk: gpt.published.spec.name or gpt.pk for gpt in gpts if gpt.published}
    form = KeyForm(request.POST if request.method == "POST" else None)
    form.fields["gpt"].choices = {"": _("Everything of mine"), **names}  # type: ignore[attr-defined]
    new_key = ""
    if form.is_valid():
        new_key = ApiKey.objects.issue(request.user, **form.cleaned_data)
    own_keys = ApiKey.objects.filter(user=request.user).order_by("-pk")
    context = {
        "form": form,
        "new_key": new_key,
        "keys": [(key, names.get(key.gpt)) for key in own_keys],
    }
    return render(request, "api/keys.html", context)


@require_POST
def revoke(request: UserRequest, pk: int) -> HttpResponse:
    ApiKey.objects.filter(user=request.user, pk=pk).delete()
    return redirect("keys")


def tab(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    base_url = request.build_absolute_uri("/v1")
    samples = {name: sample % {"base": base_url, "id": gpt.pk} for name, sample in SAMPLES.items()}
    return render(request, "api/tab.html", {"gpt": gpt, "samples": samples, "base_url": base_url})
