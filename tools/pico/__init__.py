"""An emulated Raspberry Pi Pico that runs a real MicroPython image."""
