"""The admin's pages for private hosts, and for the services of the built-in tools."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from builder.accounts import saving
from builder.accounts.requests import admin_only, error_response
from builder.functions.forms.settings import PrivateHostForm, ServicesForm
from builder.functions.models import PrivateHost, Services


@admin_only
def network(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        hosts = PrivateHost.objects.order_by("entry")
        context = {"form": PrivateHostForm(), "hosts": hosts, "fixed": settings.PRIVATE_HOSTS}
        return render(request, "functions/network.html", context)
    form = PrivateHostForm(request.POST)
    if not form.is_valid():
        return saving.problems(request, form)
    PrivateHost.objects.get_or_create(entry=form.cleaned_data["entry"])
    return HttpResponseClientRedirect(reverse("network"))


@admin_only
@require_POST
def set_host(request: HttpRequest, pk: int) -> HttpResponse:
    # Each control posts only itself, so that a page opened earlier cannot undo the other.
    posted = [name for name in ("everyone", "browse") if name in request.POST]
    changes = {name: request.POST[name] == "on" for name in posted}
    if not changes:
        return error_response(_("Reload the page, and try again."))
    if not PrivateHost.objects.filter(pk=pk).update(**changes):
        return error_response(_("This host has been removed, so nothing was saved."), 409)
    return saving.stored()


@admin_only
@require_POST
def remove_host(request: HttpRequest, pk: int) -> HttpResponse:
    PrivateHost.objects.filter(pk=pk).delete()
    return HttpResponse()


@admin_only
def services(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        form = ServicesForm(instance=Services.get())
        return render(request, "functions/services.html", {"form": form})
    form = ServicesForm(request.POST, instance=Services.get())
    if not form.is_valid():
        return saving.problems(request, form)
    form.save()
    messages.success(request, _("Saved."))
    return HttpResponseClientRedirect(reverse("services"))
