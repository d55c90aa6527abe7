"""The admin's pages for private hosts, and for the services of the built-in tools."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from builder.accounts.requests import admin_only, error_response
from builder.functions.forms.settings import PrivateHostForm, ServicesForm
from builder.functions.models import PrivateHost, Services


@admin_only
def network(request: HttpRequest) -> HttpResponse:
    form = PrivateHostForm(request.POST or None)
    if form.is_valid():
        PrivateHost.objects.get_or_create(entry=form.cleaned_data["entry"])
        return redirect("network")
    hosts = PrivateHost.objects.order_by("entry")
    context = {"form": form, "hosts": hosts, "fixed": settings.PRIVATE_HOSTS}
    return render(request, "functions/network.html", context)


@admin_only
@require_POST
def set_host(request: HttpRequest, pk: int) -> HttpResponse:
    # Each control posts only itself, so that a page opened earlier cannot undo the other.
    posted = [name for name in ("everyone", "browse") if name in request.POST]
    changes = {name: request.POST[name] == "on" for name in posted}
    if changes and not PrivateHost.objects.filter(pk=pk).update(**changes):
        return error_response(_("Reload the page, and try again."))
    return HttpResponse(status=204)


@admin_only
@require_POST
def remove_host(request: HttpRequest, pk: int) -> HttpResponse:
    PrivateHost.objects.filter(pk=pk).delete()
    return redirect("network")


@admin_only
def services(request: HttpRequest) -> HttpResponse:
    form = ServicesForm(request.POST or None, instance=Services.get())
    if form.is_valid():
        form.save()
        messages.success(request, _("Saved."))
        return redirect("services")
    return render(request, "functions/services.html", {"form": form})
