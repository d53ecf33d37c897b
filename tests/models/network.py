"""A Pico W's radio, after extmod/network_cyw43.c. Its sockets are the computer's own, on loopback alone."""

import uselect as select  # the real one, since a model has taken its usual name

from models import serial

JOIN_US = 2_000_000  # assumed, with DHCP


class Radio:
    """Serves as the `network` module and as its one interface. The access point has this login."""

    STA_IF = 0
    STAT_IDLE, STAT_CONNECTING, STAT_GOT_IP, STAT_NO_AP_FOUND, STAT_WRONG_PASSWORD = 0, 1, 3, -2, -3
    PM_NONE = 0x10

    def __init__(self, clock, log, network, password, address="127.0.0.1"):
        assert address.startswith("127.")
        self.in_range, self._address = True, address
        self.WLAN = lambda interface: self  # MicroPython cannot import a bound method
        self._clock, self._log = clock, log
        self._login = (network.encode(), password.encode())
        self._status, self._outcome, self._due_us = self.STAT_IDLE, None, 0

    def hostname(self, name):
        self._log("host name", name)

    def active(self, on):
        pass

    def config(self, pm):
        pass

    def connect(self, network, password):
        self._status, self._due_us = self.STAT_CONNECTING, self._clock.now_us() + JOIN_US
        if not self.in_range or network != self._login[0]:
            self._outcome = self.STAT_NO_AP_FOUND
        else:
            self._outcome = self.STAT_GOT_IP if password == self._login[1] else self.STAT_WRONG_PASSWORD

    def disconnect(self):
        self._status = self.STAT_IDLE

    def status(self):
        if self._status == self.STAT_CONNECTING and self._clock.now_us() >= self._due_us:
            self._status = self._outcome
        if self._status == self.STAT_GOT_IP and not self.in_range:
            self._status = self.STAT_IDLE
        return self._status

    def isconnected(self):
        return self.status() == self.STAT_GOT_IP

    def ifconfig(self):
        return (self._address, "255.0.0.0", "127.0.0.1", "127.0.0.1")


class Poll:
    """Watches the modelled console, or else a real socket."""

    def __init__(self):
        self.ipoll = None

    def register(self, stream, event):
        poller = serial.Poll() if isinstance(stream, serial.Console) else select.poll()
        poller.register(stream, event)
        self.ipoll = poller.ipoll

    def unregister(self, stream):
        self.ipoll = None
