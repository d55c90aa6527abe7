"""The Celery app. Its configuration is the CELERY_ names in the settings."""

from celery import Celery
from celery.signals import task_postrun
from django.db import connection

app = Celery("gptsmith")
app.config_from_object("django.conf:settings", namespace="CELERY")
# Without this, threads other than the main one would send tasks through an unconfigured app.
app.set_default()


@task_postrun.connect
def _give_connection_back(**kwargs: object) -> None:
    connection.close()
