"""ask_user: a step of a flow puts a question to the person, and the run waits for the answer."""

from django.utils.translation import gettext_lazy as _

from builder.flows.defaults import ASK_USER
from runs.tools.base import Tool, define_tool
from runs.tools.cards import Card, CardBody

NAME = ASK_USER
TOOL = Tool(define_tool(NAME, "", question=(str, "")), run=None)
CARDS = {
    NAME: Card(
        "person",
        _("Ask you"),
        body=lambda call: CardBody("chat/steps/ask_user.html"),
        # The result is what the person typed.
        result_is_public=True,
    )
}
