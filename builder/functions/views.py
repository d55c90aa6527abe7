from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from builder.accounts.requests import admin_only
from builder.functions.forms import PrivateHostForm
from builder.functions.models import PrivateHost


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
def remove_host(request: HttpRequest, pk: int) -> HttpResponse:
    PrivateHost.objects.filter(pk=pk).delete()
    return redirect("network")
