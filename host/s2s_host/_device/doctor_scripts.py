"""What `doctor` runs on a board. Each script prints its figures as lines of JSON, and writes no file itself.

They use only what every release of the firmware has, so that an old board can be examined too.
"""

PREFIX = "s2s-figure "
LIVE_WINDOWS = 2

_COMMON = f"""
import gc, json, time
def tell(name, value):
    print({PREFIX!r} + json.dumps([name, value]))
def timed(work, *arguments):
    began = time.ticks_us()
    result = work(*arguments)
    return time.ticks_diff(time.ticks_us(), began), result
"""

# The same lively window and key on every board, so that boards can be compared. The key is no secret.
REFERENCE = f"""{_COMMON}
try:
    import machine
    tell("cpu_hz", machine.freq())
except AttributeError:
    pass
try:
    gc.threshold(4096)
    from s2s import crypto, selftest
    signer = crypto.signer("ed25519", bytes(32))
    from s2s.laws import Laws
    setup, window = selftest.known_window()
    laws = Laws(setup)
    gc.threshold(-1)
    gc.collect()
    tell("judging_us", timed(laws.judge, window)[0])
    gc.collect()
    tell("signing_us", timed(signer.sign, bytes(48), bytearray(64))[0])
except Exception as error:
    tell("error", repr(error))
"""

# The real firmware with the board's own set-up, on a link that drops all it is given.
# The laws and the signer are wrapped only once they exist, so that everything loads in its usual order.
LIVE = f"""{_COMMON}
class Finished(BaseException):
    pass
class Nowhere:
    began = time.ticks_ms()
    def read(self):
        return -1
    def write(self, buffer, start, stop):
        if time.ticks_diff(time.ticks_ms(), self.began) > 60000:
            raise OSError("no window was judged in 60 s")
        return stop - start
class Timed:
    def __init__(self, part):
        self.part, self.times = part, []
    def __getattr__(self, name):
        return getattr(self.part, name)
    def judge(self, *arguments):
        spent, verdict = timed(self.part.judge, *arguments)
        self.times.append(spent)
        return verdict
    def sign(self, *arguments):
        self.times.append(timed(self.part.sign, *arguments)[0])
        if len(parts[0].times) == {LIVE_WINDOWS}:
            gc.collect()
            tell("free_bytes", gc.mem_free())
            tell("used_bytes", gc.mem_alloc())
            tell("judging_us", max(parts[0].times))
            tell("signing_us", max(self.times[1:]))
            raise Finished
parts = []
try:
    gc.threshold(2048)
    from s2s import boot
    from s2s.app import App
    from s2s.outputs import Outputs
    make = App.__init__
    def make_timed(app, setup, description, laws, signer, *others):
        parts.extend((Timed(laws), Timed(signer)))
        make(app, setup, description, parts[0], parts[1], *others)
    App.__init__ = make_timed
    boot._stream(boot.load_json("s2s_board.json"), Nowhere(), Outputs(None, None))
except Finished:
    pass
except Exception as error:
    gc.collect()
    tell("error", repr(error))
"""
