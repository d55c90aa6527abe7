from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from builder.accounts.requests import UserRequest
from builder.gpts.models import GPT


def explore(request: UserRequest) -> HttpResponse:
    """The published GPTs that this person can use."""
    gpts = GPT.objects.usable_by(request.user.pk).select_related("published", "owner")
    for word in request.GET.get("q", "").split()[:10]:
        about = Q(published__frozen__name__icontains=word) | Q(
            published__frozen__description__icontains=word
        )
        gpts = gpts.filter(about | Q(owner__username__icontains=word))
    page = Paginator(gpts.defer("draft").order_by("-published__created_at"), 30)
    return render(request, "gpts/explore.html", {"page": page.get_page(request.GET.get("page"))})
