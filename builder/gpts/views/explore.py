"""The Explore page."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render

from builder.accounts.requests import UserRequest
from builder.gpts.models import GPT

PAGE_SIZE = 30


def explore(request: UserRequest) -> HttpResponse:
    """The published GPTs that this person can use."""
    query = request.GET.get("q", "").strip()
    gpts = (
        GPT.objects.usable_by(request.user.pk)
        .matching(query)
        .select_related("published", "owner")
        .defer("draft")
        .order_by("-published__created_at")
    )
    page = Paginator(gpts, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "gpts/explore.html", {"page": page, "query": query})
