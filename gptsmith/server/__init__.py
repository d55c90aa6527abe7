"""What `serve` and `worker` run on: the ASGI handler, the Celery worker, health and shutdown."""
