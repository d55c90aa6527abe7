"""Who may reach each URL. A URL that is not in the table fails test_access.py."""

ANYONE = {"admin", "owner", "editor", "user", "visitor", "stranger"}
SIGNED_IN = ANYONE - {"visitor"}
# Each key is who gets past the door. The chats, files and comparison are the owner's own.
TABLE = {
    frozenset(ANYONE): """
        healthz sign-in language pictures/<slug:name>.webp s/<token> s/<token>/you conversations
        oauth/done
    """,
    frozenset(SIGNED_IN): """
        / sign-out explore bring describe gpts/new examples/<name> settings/account settings/keys
        settings/account/export settings/account/delete settings/keys/<int:pk>/revoke
        settings/search/retry settings/account/you
        collections collections/new
    """,
    frozenset({"admin"}): """
        settings/people settings/people/<int:pk> settings/people/<int:pk>/reset
        settings/invitations settings/invitations/<int:pk>/withdraw settings/models
        settings/models/<int:pk>/test settings/models/<int:pk>/size settings/models/<int:pk>/name
        settings/models/<int:pk>/default settings/models/<int:pk>/remove settings/models/fallback
        settings/connections/new
        settings/connections/<int:pk> settings/connections/<int:pk>/remove settings/tools
        settings/network settings/network/<int:pk> settings/network/<int:pk>/remove settings/search
    """,
    frozenset({"owner", "editor", "user"}): """
        collections/<pk> collections/<pk>/files collections/<pk>/search
        g/<pk> g/<pk>/you
        collections/<pk>/sites sites/<int:pk>/pages
    """,
    frozenset({"owner", "editor"}): """
        g/<pk>/preview g/<pk>/create documents/<pk> documents/<pk>/download
        collections/<pk>/details collections/<pk>/files/upload collections/<pk>/files/remove
        collections/<pk>/files/retry collections/<pk>/files/<int:member>/replace
        ~edit ~save ~picture ~files ~files/upload ~files/web ~files/paste ~files/search
        ~files/earlier ~files/<document>/remove ~files/<document>/mark ~functions/new
        ~functions/<function> ~functions/<function>/remove ~flow ~versions ~versions/<int:number>
        ~api ~checks ~checks/new ~checks/upload ~checks/csv
        ~checks/compare ~checks/gate ~checks/<key>
        ~stamp ~files/unready ~collections ~collections/attach ~collections/<collection>/detach
        ~sites/new collections/<pk>/sites/new sites/<int:pk>/settings sites/<int:pk>/refresh
        sites/<int:pk>/stop sites/<int:pk>/remove sites/<int:pk>/pages/<int:page>/restore
        ~export ~duplicate ~files/<document>/keep-both ~visitor ~visitor/you
        ~files/<document>/mark-table
    """,
    frozenset({"owner"}): """
        ~delete ~people ~insights ~links ~links/<int:link>/limits ~links/<int:link>/revoke
        documents/<pk>/delete c/<pk>/read runs/<pk>/check steps/<pk>/sent steps/<pk>/undo
        collections/<pk>/delete collections/<pk>/people collections/<pk>/files/delete
        collections/<pk>/files/earlier
        comparisons/<pk> comparisons/<pk>/cancel comparisons/<pk>/csv
        comparisons/<pk>/<int:variant> comparisons/<pk>/<int:variant>/apply
        comparisons/<pk>/<int:variant>/<int:number> sources/<int:pk>/file
    """,
    # These are tried on a chat of each person in turn, which only that person reaches.
    "theirs": """
        c/<pk> c/<pk>/rename c/<pk>/delete c/<pk>/older c/<pk>/markdown messages/<pk>/reword
        messages/<pk>/show runs/<pk>/stream runs/<pk>/stop runs/<pk>/retry runs/<pk>/rate
        runs/<pk>/steps/<step>/<int:attempts> sources/<int:pk> files/<pk>
    """,
    # With no valid token or state, or with a thing that does not exist, nobody gets anything.
    frozenset(): """
        join/<token> settings/downloads/<name> sources/<int:pk>/page oauth/steps/<step>
        oauth/gpts/<pk>/<function> oauth/windows/<signed_step> documents/<pk>/page ^v1(?:/|$)
    """,
}
# They answer anyone with a page that says the token is not valid.
TOKENS = {"reset/<uidb64>/<token>", "oauth/callback", "oauth/tickets/<ticket>"}
RULES = {
    route.replace("~", "gpts/<pk>/").strip("/"): who
    for who, routes in TABLE.items()
    for route in routes.split()
}


def routes(patterns, prefix=""):
    """The route of each URL pattern, with those of included patterns in full."""
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern)
