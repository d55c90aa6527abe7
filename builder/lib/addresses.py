"""Which addresses a function may connect to."""

import ipaddress
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from django.utils.translation import gettext as _

IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")

NAT64 = ipaddress.ip_network("64:ff9b::/96")
GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
NOT_PUBLIC = [
    # Python 3.11.8 and older call most of this range global.
    ipaddress.ip_network("192.0.0.0/24"),
    # Azure's host agent.
    ipaddress.ip_network("168.63.129.16/32"),
]


def is_public(address: IpAddress) -> bool:
    """Whether an address is on the open internet, and not a private or special one."""
    if isinstance(address, ipaddress.IPv6Address):
        # These forms lead to an IPv4 address, which is what counts.
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in NAT64 else None
        ipv4 = address.ipv4_mapped or address.sixtofour or translated
        if ipv4:
            return is_public(ipv4)
        return address.is_global and address in GLOBAL_UNICAST
    is_special = address.is_multicast or any(address in network for network in NOT_PUBLIC)
    return address.is_global and not is_special


@dataclass(frozen=True)
class AllowedHosts:
    """The private hosts that one request may reach, and why it may reach no others."""

    hosts: Sequence[str] = ()
    # The hosts that the request could reach if it were an admin's.
    withheld: Sequence[str] = ()
    # Whether the request's address is the choice of whoever uses a GPT, and not a builder's.
    is_browsing: bool = False

    def permits(self, host: str, port: int, address: IpAddress) -> bool:
        """Whether a request for this host may go to this address."""
        return is_public(address) or self.lists(host, port, address)

    def lists(self, host: str, port: int, address: IpAddress) -> bool:
        """Whether an admin has allowed this host or this address by name."""
        return any(_covers(entry, host, port, address) for entry in self.hosts)

    def withholds(self, host: str, port: int, address: IpAddress) -> bool:
        """Whether only an admin's request for this host could go to this address."""
        is_listed = any(_covers(entry, host, port, address) for entry in self.withheld)
        return is_listed and not self.permits(host, port, address)

    def refusal(self, host: str, port: int, addresses: Sequence[IpAddress]) -> str:
        """The sentence that says why a host is closed, and how an admin can open it."""
        if self.is_browsing:
            message = _(
                "%(host)s is a private address that is closed to Browse, so it was not opened. An "
                "admin can allow it under Settings → Network, and tick Browse for it."
            )
        elif any(self.withholds(host, port, address) for address in addresses):
            message = _(
                "%(host)s is a private address that only admins' actions and knowledge may use. "
                "An admin can open it to everyone under Settings → Network."
            )
        else:
            message = _(
                "%(host)s is a private address, so it was not called. An admin can allow it under "
                "Settings → Network, or by adding it to GPTSMITH_PRIVATE_HOSTS."
            )
        return message % {"host": host}


def _covers(entry: str, host: str, port: int, address: IpAddress) -> bool:
    """Whether an entry, which is a network or a host with or without a port, matches."""
    with suppress(ValueError):
        return address in ipaddress.ip_network(entry, strict=False)
    with suppress(ValueError):
        parts = urlsplit(entry if "://" in entry else f"//{entry}")
        return parts.hostname in (host.lower(), str(address)) and parts.port in (None, port)
    return False
