"""The record of each form that was sent with a token, and of the reply to it."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

# After this long a reply is out of date, and a key in it should not be shown again.
REPLY_LIFE = timedelta(minutes=10)
SUBMISSION_LIFE = timedelta(days=7)


class Submission(models.Model):
    """A form that was sent with a token. It has no reply while its view is still at work."""

    id = models.CharField(primary_key=True, max_length=64)
    sealed_reply = models.BinaryField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    @classmethod
    def forget_old(cls) -> None:
        """Deletes old submissions, and the replies that are too old to be given again."""
        now = timezone.now()
        cls.objects.filter(created_at__lt=now - SUBMISSION_LIFE).delete()
        stale = cls.objects.filter(created_at__lt=now - REPLY_LIFE, sealed_reply__isnull=False)
        stale.update(sealed_reply=None)

    @property
    def age(self) -> timedelta:
        return timezone.now() - self.created_at
