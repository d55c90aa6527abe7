"""Which addresses a function may connect to."""

import ipaddress
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

NAT64 = ipaddress.ip_network("64:ff9b::/96")
GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
# Python 3.11.8 and older call most of the first global; the second is Azure's host agent.
NOT_PUBLIC = [ipaddress.ip_network("192.0.0.0/24"), ipaddress.ip_network("168.63.129.16/32")]


def is_public(address: Address) -> bool:
    if isinstance(address, ipaddress.IPv6Address):
        # These forms lead to an IPv4 address, which is what counts.
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(inner)
        return address.is_global and address in GLOBAL_UNICAST
    special = address.is_multicast or any(address in network for network in NOT_PUBLIC)
    return address.is_global and not special


def permitted(host: str, port: int, address: Address, allowed: Collection[str]) -> bool:
    """May a request for this host go to this address? `allowed` is the admin's list."""
    return is_public(address) or any(_covers(entry, host, port, address) for entry in allowed)


def _covers(entry: str, host: str, port: int, address: Address) -> bool:
    with suppress(ValueError):
        return address in ipaddress.ip_network(entry, strict=False)
    with suppress(ValueError):
        parts = urlsplit(entry if "://" in entry else f"//{entry}")
        return parts.hostname in (host.lower(), str(address)) and parts.port in (None, port)
    return False
