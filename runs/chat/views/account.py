"""The two buttons in Settings that reach all of a user's conversations: export and delete."""

from tempfile import TemporaryFile

from django.contrib.auth import logout
from django.http import FileResponse, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from builder.accounts.requests import UserRequest, error_response
from runs.chat import export
from runs.engine import deletion


def export_all(request: UserRequest) -> FileResponse:
    file = TemporaryFile()  # noqa: SIM115 (the response closes it)
    export.write_zip(request.user, file)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename="conversations.zip")


@require_POST
def delete(request: UserRequest) -> HttpResponse:
    if not request.user.check_password(request.POST.get("password", "")):
        return error_response(_("That is not your password."))
    try:
        deletion.delete_account(request.user)
    except deletion.LastAdmin as error:
        return error_response(str(error))
    logout(request)
    return HttpResponseClientRedirect(reverse("sign_in"))
