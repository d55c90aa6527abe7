"""The limit on how many requests one API key makes in a minute.

It counts in the cache, unlike `builder.accounts.throttle`, because it must not write to the
database on every request.
"""

import time

from django.core.cache import cache
from redis import RedisError

from builder.accounts.models import ApiKey
from runs.api.errors import rate_limited

REQUESTS_A_MINUTE = 20_000
COUNTER_SECONDS = 120


def check(key: ApiKey) -> None:
    """Counts a request, and refuses it if the key is over its limit."""
    if _count_request(key) > REQUESTS_A_MINUTE:
        raise rate_limited(f"A key may make {REQUESTS_A_MINUTE:,} requests a minute.")


def _count_request(key: ApiKey) -> int:
    counter = f"requests:{key.pk}:{time.time() // 60}"
    try:
        if cache.add(counter, 1, COUNTER_SECONDS):
            return 1
        return cache.incr(counter)
    except (RedisError, ValueError):
        # While Redis is away, requests go uncounted rather than refused.
        return 1
