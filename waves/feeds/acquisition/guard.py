"""Which addresses a request may reach, when whoever asked for it is not trusted with this machine's network."""

import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from waves.errors import InputError

Address = IPv4Address | IPv6Address

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# Python counts most of this block as global before 3.11.10.
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")


class Forbidden(InputError):
    """The address is out of reach. Nothing was sent to it."""


def is_public(address: Address) -> bool:
    address = _unwrapped(address)
    if isinstance(address, IPv6Address):
        return address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS


@dataclass(frozen=True)
class Reach:
    """Public addresses and those of `networks`, or else any."""

    anywhere: bool = False
    networks: tuple[IPv4Network | IPv6Network, ...] = ()

    def allows(self, address: Address) -> bool:
        return self.anywhere or is_public(address) or any(_unwrapped(address) in each for each in self.networks)

    def check_host(self, host: str) -> None:
        """Refuse what can be refused without a look-up. A name is judged by `resolve`, at each connection."""
        if (address := literal_address(host)) and not self.allows(address):
            raise _forbidden(host)

    def resolve(self, host: str, port: int) -> list[str]:
        """The addresses to connect to. A second look-up could give others, so the caller must use these."""
        self.check_host(host)
        found = dict.fromkeys(str(each[4][0]) for each in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        if not all(self.allows(ip_address(each)) for each in found):
            raise _forbidden(host)
        return list(found)


def literal_address(host: str) -> Address | None:
    if f".{host}".lower().rstrip(".").endswith(".localhost"):
        return IPv4Address("127.0.0.1")
    try:
        # inet_aton reads 127.1 and 0x7f000001 as the resolver would.
        return ip_address(host.strip("[]") if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        return None


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one is delivered to, if any."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _forbidden(host: str) -> Forbidden:
    return Forbidden(
        f"{host} is a private address. An administrator can allow it, with allowed_networks or allow_private."
    )
