from django.conf import settings
from django.db import models


class PrivateHosts(models.Manager["PrivateHost"]):
    def allowed(self) -> list[str]:
        return [*settings.PRIVATE_HOSTS, *self.values_list("entry", flat=True)]


class PrivateHost(models.Model):
    """A private host, with or without a port, or a network, that an admin lets functions reach."""

    entry = models.CharField(max_length=300, unique=True)

    objects = PrivateHosts()
