"""Runs on MicroPython: the real main.py among models of a board. Start it through `support.bench`.

Standard output carries records of a kind, a length and a body. D is bytes on the serial line, E is an event
in JSON, and S gives the time and waits for the host's bytes.
"""

import builtins
import gc
import json
import os
import struct
import sys

sys.path.append(__file__.rsplit("/", 2)[0])

from models.clock import Clock
from models.ports import Port

STEP_US = 100  # one pass of the main loop
MPU_DELAYS_US = (500, 1950, 2900, 4850, 8400, 13600, 18800)  # by filter code
AFTERWARDS_MS = 60_000
BLOCK_BYTES = 16


def send(kind, body):
    sys.stdout.buffer.write(struct.pack("<BH", ord(kind), len(body)))
    sys.stdout.buffer.write(body)


class Board:
    def __init__(self, plan):
        self.plan = plan
        self.clock = clock = Clock(plan["first_tick_us"])
        clock.watches_pins = "button" in plan["config"]
        self.capture = self._pending = None
        self._in_step = self._interrupt_reading = False
        self._slices = 0
        pins = plan["config"]["emg"]["pins"] if plan["config"]["emg"] else ()
        self._ramp_starts = {pin: 1000 * place for place, pin in enumerate(pins)}
        self._imu_file = open("imu.bin", "rb") if plan["imu_file"] else None  # noqa: SIM115
        self._emg_file = open("emg.bin", "rb") if plan["emg_file"] else None  # noqa: SIM115
        model = __import__("models." + plan["imu"], None, None, ["Model"]).Model
        self.chip = model(clock.now_us, self._motion, **plan["imu_options"])
        self.port = Port(
            plan["config"],
            clock,
            [self.chip],
            self._voltage,
            self._deliver,
            self.log,
            self._reset,
        )
        if "access_point" in plan:
            from models import network

            sys.modules["network"] = self.radio = network.Radio(clock, self.log, *plan["access_point"])
            sys.modules["select"].poll = network.Poll
        if "card" in plan["config"]:
            from models import sdcard

            self.card = sdcard.Model(clock, sdcard.Image("card.img"), **plan["card_options"])
            sdcard.attach(sys.modules["machine"], self.card, plan["config"]["card"])
        if "ads" in plan:
            from models import ads129x

            self.ads = ads129x.Chip(clock, feed=open("ads.bin", "rb"), log=self.log, **plan["ads"])  # noqa: SIM115
            ads129x.install(self.ads, plan["config"]["emg"], sys.modules["machine"], sys.modules["rp2"])
        for action in plan["actions"]:
            clock.at(int(action[0] * 1e6), lambda action=action: getattr(self, action[1])(*action[2:]))
        clock.at(plan["sync_us"], self._sync)

    def log(self, kind, *details):
        if kind != "pin" or self.plan["log_pins"]:
            send("E", json.dumps((self.clock.now_us(), kind, details)).encode())

    def _deliver(self, data):
        send("D", data)
        if self.plan.get("log_writes"):
            self.log("wrote", len(data))

    def _sync(self):
        gc.collect()
        send("S", struct.pack("<II", self.clock.ticks_ms(), gc.mem_alloc()))
        length = sys.stdin.buffer.read(1)
        if not length:
            sys.exit()
        if length[0]:
            self.port.console.receive(sys.stdin.buffer.read(length[0]))
        self.clock.at(self.clock.now_us() + self.plan["sync_us"], self._sync)

    def _reset(self, cause):
        self.log("reset", cause)
        sys.exit()

    def _motion(self, index, t_us):
        """Without a file, each sample tells its own number, and the true time of the movement in it."""
        if self._imu_file:
            self._imu_file.seek(12 * index)
            return struct.unpack("<6h", self._imu_file.read(12))
        if self.plan["imu"] == "mpu" and self.chip.chip_id == 0x68:  # no other's delay is documented
            t_us -= MPU_DELAYS_US[self.chip.registers[0x1A] & 7]
        high = t_us >> 14
        return (index & 0x3FFF, index >> 14, 2048, t_us & 0x3FFF, high & 0x3FFF, high >> 14)

    def _voltage(self, pin, us):
        """Without a file, a ramp of a count every 250 µs, which starts 1000 higher on each further pin."""
        if self._interrupt_reading:
            self._interrupt_reading = False
            raise KeyboardInterrupt
        if self._emg_file:
            self._emg_file.seek(2 * (us // 1000))
            return struct.unpack("<h", self._emg_file.read(2))[0]
        return (us // 250 + self._ramp_starts[pin]) & 0xFFF

    # What a plan's actions can do.

    def stall(self, milliseconds):
        self._pending = lambda: self.clock.block(1000 * milliseconds)

    def hang(self):
        self._pending = lambda: [self.clock.sleep_ms(100) for _ in range(300)]

    def crash(self):
        self._pending = lambda: 1 // 0

    def interrupt_in_callback(self):
        self._interrupt_reading = True

    def log_idle(self):
        self.log("idle", self.clock.idle_ms)

    def leave_free(self, free_bytes):
        gc.collect()
        for _ in range((gc.mem_free() - free_bytes) // 256):
            self._ballast = (self._ballast,) * 62  # with its head, 256 bytes

    def fail_read(self, pulses):
        self.port.bus.fail_next_read(pulses=pulses)

    def deafen_i2c_dma(self):
        self.port.i2c.is_deaf = True

    def connect_imu(self, connected):
        self.chip.connected = connected

    def button(self, *states):
        """Close or open it. Several states pass before any handler can run."""
        for closed in states:
            if handler := sys.modules["machine"].Pin.switch(self.plan["config"]["button"], closed):
                self.clock.scheduled.append(handler)

    def insert_card(self, inserted):
        self.card.insert(inserted)

    def log_card(self):
        self.log("card", self.card.long_pauses)

    def brown_out(self):
        self.chip.power_on()

    def in_range(self, near):
        self.radio.in_range = near

    def set_ads(self, name, value):
        self.ads.catch_up()
        setattr(self.ads, name, value)

    def brown_out_ads(self):
        self.ads.catch_up()
        self.ads.power_on()

    def host_reads(self, reading):
        self.port.console.reading = reading

    def age_dma(self, left):
        """Skip the hours that it takes to use up a transfer."""
        used = self.port.adc.channel.count - left
        self.port.adc.channel.left -= used
        self.capture._emg._left -= used

    def charge_for_work(self):
        """The first poll of a step is the main loop's. Each other one ends a slice of judging or signing."""
        from s2s.app import App
        from s2s.sensors.capture import Capture

        step, poll, clock, plan = App.step, Capture.poll, self.clock, self.plan

        def charged_step(app):
            self._in_step = False
            clock.sleep_us(STEP_US)
            if self._pending:
                pending, self._pending = self._pending, None
                pending()
                clock.branch()
            return step(app)

        def charged_poll(capture):
            self.capture = capture
            if self._in_step:
                self._slices += 1
                left_us = plan["slice_us"]
                while left_us > 0:
                    clock.block(min(left_us, plan["native_us"]))
                    clock.branch()
                    left_us -= plan["native_us"]
            self._in_step = True
            if clock.us >= plan["poll_from_us"]:
                poll(capture)
                if plan["poll_gaps_us"]:
                    plan["poll_gaps_us"].append(plan["poll_gaps_us"].pop(0))
                    plan["poll_from_us"] = clock.us + plan["poll_gaps_us"][0]

        App.step, Capture.poll = charged_step, charged_poll

    def watch_flash(self):
        real_open = builtins.open

        def watched_open(name, mode="r"):
            if mode[0] != "r":
                self.log("flash write", name)
            return real_open(name, mode)

        builtins.open = watched_open

    def run(self):
        self.watch_flash()
        pool_bytes = open_a_pool_of_names()
        gc.collect()
        # The models have taken their share. Leave the firmware what a bare interpreter's heap would.
        # Single blocks also fill the holes between the models, which a bare heap would not have.
        self._ballast = None
        for _ in range((gc.mem_free() - self.plan["free_bytes"] + pool_bytes) // BLOCK_BYTES):
            self._ballast = (self._ballast,)
        self.charge_for_work()
        try:
            with open(self.plan["main"]) as file:
                exec(file.read(), {"__name__": "__main__"})
        except KeyboardInterrupt:
            adc = self.port.adc
            self.log("repl", self.clock.timer_running() or bool(adc and (adc.running() or adc.channel)))
        self.log("totals", self.clock.dropped, self.port.console.blocked_us, self._slices)
        for _ in range(AFTERWARDS_MS // 100):
            try:  # noqa: SIM105
                self.clock.sleep_ms(100)
            except KeyboardInterrupt:
                pass  # the firmware had stopped before the host's Ctrl-C


def open_a_pool_of_names():
    """Returns its size, which the firmware is then charged.

    MicroPython keeps names in pools that double. A bare board's firmware fills those up to 1,270 names, which
    take as much room as the next one does alone. Here the models' names would tip it over into that one too.
    """
    for number in range(2000):
        gc.collect()
        free = gc.mem_free()
        getattr(gc, f"n{number}", None)
        if (taken := free - gc.mem_free()) > 7000:
            return taken
    raise RuntimeError("no pool of names was opened")


os.chdir(sys.argv[1])
sys.path.insert(0, "lib")
with open("plan.json") as plan_file:
    Board(json.load(plan_file)).run()
