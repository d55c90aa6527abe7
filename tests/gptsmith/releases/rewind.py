"""Runs the product as it was when a fixture was made: at that time, and with the shop in reach.

    python rewind.py CHECKOUT SECONDS_BACK SHOP_PORT COMMAND...

Budgets count by the day and visitors' data expires, so the clock is set back. Secrets and
permissions are tied to a function's address, so that stays, and its requests go to another port.
"""

import sys
from datetime import timedelta

import httpx2
from django.utils import timezone

SHOP = "127.0.0.1:18249"


def set_clock_back(seconds):
    now = timezone.now
    timezone.now = lambda: now() - timedelta(seconds=seconds)


def move_shop(port):
    send = httpx2.AsyncHTTPTransport.handle_async_request

    async def moved(transport, request):
        if request.url.netloc.decode() == SHOP:
            request.url = request.url.copy_with(port=port)
        return await send(transport, request)

    httpx2.AsyncHTTPTransport.handle_async_request = moved


if __name__ == "__main__":
    _, checkout, seconds, port, *command = sys.argv
    set_clock_back(float(seconds))
    move_shop(int(port))
    sys.path[0], sys.argv = checkout, ["gptsmith", *command]
    from gptsmith.cli import main

    main()
