"""A board's serial port: never waits for data, and says in words why it cannot be used."""

import errno
import os
import sys
from contextlib import suppress
from typing import Protocol

import serial
from serial.tools.list_ports import comports

BAUD = 115_200  # what an ESP32's UART runs at; USB ports ignore it
_READ_BYTES = 65_536
_WRITE_WAIT_S = 0.2
_SILICON_LABS = 0x10C4  # the USB vendor of the CP210x bridge

if sys.platform == "win32":
    _PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    _PORT_ERRORS = (OSError, termios.error)  # pyserial lets the latter through


class PortError(Exception):
    """The port cannot be opened, or has gone away."""

    def __init__(self, message: str, present: bool = False) -> None:
        super().__init__(message)
        self.present = present  # it exists, so waiting may not be enough


class Port(Protocol):
    """What a session needs of a link to a board. `open` and `read` may raise `PortError`."""

    name: str

    def open(self) -> None: ...

    def read(self) -> bytes:
        """Whatever has arrived, possibly nothing."""

    def write(self, command: bytes) -> None: ...

    def close(self) -> None: ...


class SerialPort:
    def __init__(self, name: str) -> None:
        self.name = name
        # With a read timeout pyserial gathers bytes, and drops them if the cable is pulled meanwhile.
        self._serial = serial.Serial(baudrate=BAUD, timeout=0, write_timeout=_WRITE_WAIT_S, exclusive=True)
        self._serial.port = name

    def open(self) -> None:
        try:
            self._open_without_reset()
        except _PORT_ERRORS as error:
            raise PortError(explain(self.name, error), present=not _absent(error)) from None

    def _open_without_reset(self) -> None:
        """At its first opening, Windows' CP210x driver raises RTS before DTR, which resets an ESP32."""
        cp210x = sys.platform == "win32" and any(
            port.device.upper() == self.name.upper() and port.vid == _SILICON_LABS for port in comports()
        )
        # With any other driver, it is clearing them first that can reset it.
        self._serial.dtr = self._serial.rts = not cp210x
        self._serial.open()
        if cp210x:
            self._serial.dtr = True
            self._serial.rts = True

    def read(self) -> bytes:
        try:
            return self._serial.read(_READ_BYTES)
        except _PORT_ERRORS:
            raise PortError(f"{self.name} has gone away") from None

    def write(self, command: bytes) -> None:
        # A board that is not reading will be asked again, and an unplugged one shows at the next read.
        with suppress(*_PORT_ERRORS):
            self._serial.write(command)

    def close(self) -> None:
        if not self._serial.is_open:
            return
        with suppress(*_PORT_ERRORS):
            self._serial.reset_output_buffer()  # or Linux waits 30 s for a hung board to take it
            self._serial.rts = False  # before DTR drops, since RTS alone resets an ESP32
        with suppress(*_PORT_ERRORS):
            self._serial.close()


def explain(name: str, error: Exception) -> str:
    """Say why a port would not open, and what to do about it."""
    code = getattr(error, "errno", None)
    if _absent(error):
        return f"there is no port {name}. {_ports_here()}"
    # Windows denies access to a port that is in use.
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return f"{name} is in use. Close what holds it: Thonny, mpremote, a serial monitor or another listen"
    if code in (errno.EACCES, errno.EPERM):
        return (
            f"no permission to open {name}. Join the group that owns it "
            f"(`sudo usermod -aG {_owning_group(name)} $USER`), then log in again"
        )
    if os.path.isfile(name):
        return f"{name} is a file, not a serial port. For a recording, use `s2s-host verify`"
    cause = os.strerror(code) if code else "it is not a serial port"
    return f"cannot open {name}: {cause}. {_ports_here()}"


def _absent(error: Exception) -> bool:
    # On Windows pyserial keeps only the text of the cause.
    return getattr(error, "errno", None) == errno.ENOENT or "FileNotFoundError" in str(error)


def _ports_here() -> str:
    ports = [
        port.device if port.description in ("n/a", port.name) else f"{port.device} ({port.description})"
        for port in sorted(comports())
    ]
    if not ports:
        return (
            "No serial ports were found: check that the board is plugged in, with a cable that carries data"
        )
    return f"Ports that exist: {', '.join(ports)}"


def _owning_group(name: str) -> str:
    if sys.platform != "win32":
        import grp

        with suppress(OSError, KeyError):
            if group_id := os.stat(name).st_gid:  # never advise joining root's
                return grp.getgrgid(group_id).gr_name
    return "dialout"
