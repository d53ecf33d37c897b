"""Joins the network, joins it again when it is lost, and listens on the address that it gives."""

import select
import socket  # type: ignore[import-not-found]
import time
from binascii import unhexlify

import network  # type: ignore[import-not-found]
from micropython import const

from ..boot import SetupError, load_json
from . import WifiLink

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

    from ..link import Link
    from .connection import Socket

_JOINING = const(0)
_JOINED = const(1)
_NOT_FOUND = const(2)
_REFUSED = const(3)
_JOIN_MS = const(15_000)  # allowed for one attempt, with DHCP
_RETRY_MS = const(4000)  # after an attempt that has failed
_BACKLOG = const(2)
_KEY_BYTES = const(32)


class Station:
    """Starting the radio takes a while, so make this before sampling starts. Later calls do not wait."""

    def __init__(self, name: bytes, password: bytes, host_name: str, port: int) -> None:
        self.state = _JOINING
        self.address = ""
        self._port = port
        self._credentials = (name, password)
        self._listener: Any = None
        self._poller = select.poll()
        network.hostname(host_name)  # for DHCP and mDNS
        self._wlan = network.WLAN(network.STA_IF)
        self._wlan.active(True)
        self._wlan.config(pm=self._wlan.PM_NONE)  # a dozing radio delays each packet until the next beacon
        self._join()

    def accept(self) -> "Socket | None":
        if not self._wlan.isconnected():
            self._rejoin()
            return None
        try:
            if self._listener is None:
                self._listen()
            for _ in self._poller.ipoll(0):  # unlike a failed `accept`, this allocates nothing
                return self._take_call()
        except OSError:  # a caller that has hung up already, or no socket to spare just now
            pass
        return None

    def _take_call(self) -> "Socket":
        caller = self._listener.accept()[0]
        try:
            caller.setblocking(False)
            if hasattr(socket, "TCP_NODELAY"):
                caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except OSError:
            caller.close()
            raise
        return caller

    def _listen(self) -> None:
        host, port = self._wlan.ifconfig()[0], self._port
        listener: Any = socket.socket()
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(socket.getaddrinfo(host, port)[0][-1])  # a numeric address needs no look-up
            listener.listen(_BACKLOG)
            listener.setblocking(False)
        except OSError:
            listener.close()
            raise
        self._poller.register(listener, select.POLLIN)
        self._listener, self.state, self.address = listener, _JOINED, f"{host}:{port}"

    def _rejoin(self) -> None:
        if self._listener:  # the network may give another address next time
            self._poller.unregister(self._listener)
            self._listener.close()
            self._listener, self.state, self.address = None, _JOINING, ""
            self._join()
            return
        status = self._wlan.status()
        patience_ms = _RETRY_MS
        if status == network.STAT_NO_AP_FOUND:
            self.state = _NOT_FOUND
        elif status == network.STAT_WRONG_PASSWORD:
            self.state = _REFUSED
        else:
            patience_ms = _JOIN_MS
        if not 0 <= time.ticks_diff(time.ticks_ms(), self._tried_ms) < patience_ms:
            self._join()

    def _join(self) -> None:
        self._tried_ms = time.ticks_ms()
        for call, arguments in ((self._wlan.disconnect, ()), (self._wlan.connect, self._credentials)):
            try:
                call(*arguments)
            except OSError:  # an ESP32 refuses while its own attempt is under way
                pass


def open_link(console: "Link") -> WifiLink:
    settings = load_json("s2s_wifi.json")
    try:
        name, password, key = (unhexlify(settings[field]) for field in ("network", "password", "link_key"))
        host_name, port = settings["host_name"], settings["port"]
        if len(key) != _KEY_BYTES:
            raise ValueError
    except (KeyError, TypeError, ValueError):
        raise SetupError("s2s_wifi.json on the board is damaged: run s2s-host flash --wifi")
    return WifiLink(console, Station(name, password, host_name, port), key, time)
