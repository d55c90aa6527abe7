"""The private hosts that an admin allows, OAuth's clients and grants, and the site's services."""

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from builder.accounts import vault
from builder.accounts.models import AskerOwned, User
from builder.functions import web_search
from builder.lib.addresses import AllowedHosts
from builder.providers.models import Connection


class PrivateHosts(models.Manager["PrivateHost"]):
    def open_to(self, user_id: int | None) -> AllowedHosts:
        """The hosts that this person's functions and knowledge may reach, or else everyone's."""
        rows = list(self.all())
        shared = [*settings.PRIVATE_HOSTS, *(row.entry for row in rows if row.everyone)]
        for_admins = [row.entry for row in rows if not row.everyone]
        if for_admins and user_id and User.objects.active_admins().filter(pk=user_id).exists():
            return AllowedHosts([*shared, *for_admins])
        return AllowedHosts(shared, withheld=for_admins)

    def open_to_browse(self) -> AllowedHosts:
        """The hosts that anyone who uses a GPT may have it read."""
        entries = self.filter(browse=True).values_list("entry", flat=True)
        return AllowedHosts(list(entries), is_browsing=True)


class PrivateHost(models.Model):
    """A private host, with or without a port, or a network, that an admin has allowed."""

    entry = models.CharField(max_length=300, unique=True)
    # Whether everyone's functions and knowledge may use it, or only admins'.
    everyone = models.BooleanField(default=False)
    browse = models.BooleanField(default=False)

    objects = PrivateHosts()


class Registration(models.Model):
    """A function's OAuth client at a sign-in server that was discovered, with its addresses."""

    function = models.CharField(max_length=40, db_index=True)
    # A digest of the function's id and address, and of the client ID that was typed, if any.
    audience = models.CharField(max_length=64, db_index=True)
    issuer = models.TextField()
    token_url = models.TextField()
    resource = models.TextField()
    redirect_uri = models.TextField()
    scope = models.TextField(blank=True)
    client_id = models.TextField()
    # The secret of a client that the builder typed is the function's own, and is not here.
    sealed_secret = models.TextField(blank=True)
    # The ways of sending the secret, with spaces between.
    secret_methods = models.TextField()
    # When the secret expires.
    expires_at = models.DateTimeField(null=True)
    # Nobody new signs in with it. It still refreshes the tokens that it was given.
    is_retired = models.BooleanField(default=False)


class SignInAttempt(models.Model):
    """A sign-in that has begun, until the person comes back from the function's server."""

    # Digests of OAuth's state, of the browser's cookie, and of what the sign-in is for.
    state = models.CharField(max_length=64, unique=True)
    browser = models.CharField(max_length=64)
    target = models.CharField(max_length=64, db_index=True)
    sealed = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)


class Grant(AskerOwned):
    """One person's OAuth tokens for one function."""

    function = models.CharField(max_length=40, db_index=True)
    audience = models.CharField(max_length=64, db_index=True)
    sealed = models.TextField()
    expires_at = models.DateTimeField(null=True)
    # None where the builder typed the server's addresses.
    registration = models.ForeignKey(Registration, models.CASCADE, null=True, related_name="grants")
    # Until this time, one call alone may refresh the tokens.
    refreshing_until = models.DateTimeField(null=True)


class Services(models.Model):
    """Site configuration, in one row: the search service and the image model.

    An admin sets it under Settings, and the built-in tools read it. No function does.
    """

    class Search(models.TextChoices):
        NONE = "none", _("None")
        SEARXNG = "searxng", "SearXNG"
        BRAVE = "brave", "Brave"

    search = models.CharField(max_length=10, choices=Search, default=Search.NONE)
    search_url = models.TextField(blank=True)
    sealed_search_key = models.TextField(blank=True)
    image_connection = models.ForeignKey(Connection, models.SET_NULL, null=True, blank=True)
    image_model = models.CharField(max_length=200, blank=True)

    @classmethod
    def get(cls) -> "Services":
        return cls.objects.first() or cls(pk=1)

    @property
    def search_service(self) -> web_search.SearchService | None:
        """The search service, if one is set up and its key can be read."""
        if self.search == self.Search.NONE:
            return None
        try:
            key = vault.unseal(self.sealed_search_key)
        except vault.DecryptionFailed:
            return None
        return web_search.SearchService(self.search, self.search_url or web_search.BRAVE_URL, key)
