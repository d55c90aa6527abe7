"""The template tags that show sites, and the addresses of their pages."""

from datetime import datetime
from typing import Any

from django.template import Context, Library
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.timesince import timesince, timeuntil

from builder.gpts import site_list, web_addresses
from builder.gpts.models import GPT
from builder.knowledge.models import Collection

MAX_SHOWN_LENGTH = 160

register = Library()
register.filter("decoded", web_addresses.decoded)
register.filter("readable", web_addresses.readable)


@register.filter
def age(moment: datetime) -> str:
    return timesince(moment, depth=1)


@register.filter
def wait(moment: datetime) -> str:
    return timeuntil(moment, depth=1)


@register.simple_tag
def sites_of(collection: Collection, can_edit: object, removable: object) -> site_list.SiteList:
    """The list for `sites/list.html`. A template that does not set `removable` passes ""."""
    return site_list.of_collection(collection, bool(can_edit), removable is not False)


@register.simple_tag(takes_context=True)
def has_failing_site(context: Context, gpt: GPT) -> bool:
    """Whether a site of the draft or the published version failed. A page makes one query."""
    attached = set(gpt.spec.stores)
    if gpt.published:
        attached.update(gpt.published.spec.stores)
    if not attached:
        return False
    # The first layer lasts for the whole page, where the others last for one included template.
    for_page: dict[Any, Any] = context.render_context.dicts[0]
    if "failing_collections" not in for_page:
        for_page["failing_collections"] = site_list.failing_collections(context["user"])
    return not attached.isdisjoint(for_page["failing_collections"])


@register.simple_tag
def outside_link(url: str, site_id: int = 0) -> str:
    """An address from another site, which is a link only if it is a web address."""
    text = Truncator(web_addresses.readable(url)).chars(MAX_SHOWN_LENGTH)
    if not web_addresses.is_web_address(url):
        return format_html("<span>{}</span>", text)
    return format_html(
        '<a{} href="{}" target="_blank" rel="noopener noreferrer nofollow" dir="ltr">{}</a>',
        format_html(' id="site-link-{}"', site_id) if site_id else "",
        url,
        text,
    )
