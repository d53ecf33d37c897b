"""Serves the site over HTTPS on an address of this computer, since phones give motion only to HTTPS."""

import hashlib
import ssl
import sys
from datetime import UTC, datetime, timedelta
from typing import Any

import ifaddr

from s2s_host._web.server import Server
from s2s_host._web.site import Files

_VALID = timedelta(days=30)  # on either side of now, since a phone's clock may be off


def _own_addresses() -> dict[str, str]:
    """Each IPv4 address with its adapter's name, as the system lists them. No packet is sent."""
    adapters = ifaddr.get_adapters()
    return {ip.ip: each.nice_name for each in adapters for ip in each.ips if isinstance(ip.ip, str)}


def network_addresses() -> dict[str, str]:
    """Those that a phone might reach: not loopback, nor the kind that an adapter with no network takes."""
    return {ip: name for ip, name in _own_addresses().items() if not ip.startswith(("127.", "169.254."))}


class SecureServer(Server):
    """Its certificate is made for this run alone, and signed by a key that is then dropped."""

    scheme = "https"

    def __init__(self, site: Files, port: int, address: str) -> None:
        import trustme  # slow to import, and the plain server does without it

        if address not in (own := _own_addresses()):
            raise ValueError(
                f"{address!r} is not an IPv4 address of this computer, which has {', '.join(own)}"
            )
        now = datetime.now(UTC)
        certificate = trustme.CA(organization_name="s2s-host").issue_cert(
            address, organization_name="s2s-host", not_before=now - _VALID, not_after=now + _VALID
        )
        encoded = ssl.PEM_cert_to_DER_cert(certificate.cert_chain_pems[0].bytes().decode())
        self.fingerprint = hashlib.sha256(encoded).hexdigest()
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        certificate.configure_cert(context)
        super().__init__(site, port, address=address)
        # Each visitor's own thread shakes hands, so that a silent one holds up nobody.
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser breaks off every handshake until its user accepts the certificate."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)
