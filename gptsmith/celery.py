from celery import Celery

app = Celery("gptsmith")
app.config_from_object("django.conf:settings", namespace="CELERY")
# Without this, threads other than the main one would send tasks through an unconfigured app.
app.set_default()
