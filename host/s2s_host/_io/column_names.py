"""What the name of a column, or of a file, says about its content. Letter case never matters."""

import re
import unicodedata
from dataclasses import dataclass

from s2s_host._core.names import segment_name
from s2s_host._io.request import UNITS

# "linear" is acceleration that may lack gravity, and is used only when there is no other.
MOTION = ("accel", "linear", "gravity", "gyro")

_ACCEL = (
    r"(?:acc(?:elerometer|eleration|el|l)?|"
    r"acc?[eé]l[eé]r(?:[oóô]m[eè]tr[eo]|a(?:tion|ci[oó]n|[cç][aã]o|zione))|"
    r"\bacel|beschleunigung|versnelling|ускорение|акселерометр|加速度[计計]?|가속도)"
)
_ROLE_WORDS = {
    "linear": rf"(?:user|linear|lin|free) ?{_ACCEL}",
    "accel": rf"(?:total ?|accelerometer)?{_ACCEL}|g ?force|\bgf",
    "gyro": r"gyr(?:oscope|o)?(?: ?rotation| ?rate)?|rotation ?rate|"
    r"ang(?:ular)? ?(?:velocity|vel|rate|speed)|omega|\bgiro(?:sc[oó]pio)?|gyros(?:kop|coop)|drehrate|"
    r"winkelgeschwindigkeit|vitesse angulaire|"
    r"velocidade? angular|гироскоп|陀螺[仪儀]?|角速度|ジャイロ|자이로",
    "gravity": r"grav(?:ity)?",
}
_LETTERS = {"a": "accel", "g": "gyro", "w": "gyro"}
_DERIVED = re.compile(
    r"\b(bias|cov\w*|std|var|variance|offset|error|angle|drift)\b|angular ?acc|角加速度|\bmag(net\w*)?\b"
)
_TIME = re.compile(
    r"time|时间|時間|время|\b(tijd|zeitstempel|uhrzeit|t|ts|stamp|epoch?|elapsed|clock|"
    r"zeit|temps|tiempo|tempo|(milli|micro|nano)s)\b"
)
_COUNTER = re.compile(
    r"(packet|sample|frame)? ?(counter|count|index|idx|number|num|no)|n?seq|sample|frame|packet"
)
_SPELLINGS = {
    "m/s2": r"m/s(ec)?2|m/s/s|ms-?2|mps2|m/ss|mss",
    "g": r"g|gs|g's",
    "mg": r"mg|millig",
    "rad/s": r"rad(ian)?s?(/s(ec(ond)?)?|s-1|ps|pers)|rads",
    "deg/s": r"(deg(ree)?s?|°|o|\ufffd+)(/s(ec(ond)?)?|s-1|ps|pers)|dps|degs",
    "mdeg/s": r"mdps|mdeg/s",
    "s": r"s|secs?|seconds?(elapsed)?",
    "ms": r"ms|msecs?|millis(econds?)?",
    "us": r"[uμ]s|usecs?|micros(econds?)?",
    "ns": r"ns|nsecs?|nanos(econds?)?",
    "V": r"v|volts?",
    "mV": r"mv",
    "uV": r"[uμ]v",
    "counts": r"counts?|lsb|adc",
}
_LABEL = re.compile(
    r"((true|gt|emg) )?(labels?|activity|act|gesture|class|movement|exercise|posture|annotation|target|"
    r"(re)?stimulus|ground ?truth)( ?(id|name|label|code|type|class))?"
)
_METADATA = {
    "subject": "subject|subj|participant|user|person|volunteer|patient",
    "session": "session",
    "trial": "trial",
    "repetition": "repetition|rep",
}
_RANGES = re.compile(r"\b(ln|wr|low noise|wide range|(high|low) ?g|\d+ ?g)\b")


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    role: str | None = None  # one of MOTION, "emg", "time", "counter", "label" or "metadata"
    axis: str | None = None  # with no role, a bare x, y or z
    unit: str | None = None
    sensor: str = ""  # what else the name says, which tells one IMU from another
    rate_hz: float | None = None
    partner: int | None = None  # the index of the column that completes a time: its date, or its fraction


def words_of(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower()))


def unit_of(text: str) -> str | None:
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2212", "-")
    text = re.sub(r"[\s^*·._()\[\]]", "", text)
    return next((unit for unit, spelling in _SPELLINGS.items() if re.fullmatch(spelling, text)), None)


def _split_unit(name: str) -> tuple[str, str | None]:
    for bracket in re.finditer(r"[(\[]([^()\[\]]*)[)\]]", name):
        # A quotient that we do not know is still a unit, and must not be taken for none.
        if unit := unit_of(bracket[1]) or (bracket[1] if "/" in bracket[1] else None):
            return f"{name[: bracket.start()]} {name[bracket.end() :]}", unit
    for gap in re.finditer(r"[\s_/,]+", name):
        if gap.start() and (unit := unit_of(name[gap.end() :])):
            return name[: gap.start()], unit
    return name, None


def metadata_key(name: str) -> str | None:
    """Such as "subject" for a column named "Participant ID"."""
    words = words_of(name)
    return next(
        (
            key
            for key, names in _METADATA.items()
            if re.fullmatch(f"({names})( ?(id|no|number|name))?", words)
        ),
        None,
    )


def without_range(sensor: str) -> str:
    """An IMU with two accelerometers, as Shimmer's LN and WR, names its one gyro without their ranges."""
    return " ".join(_RANGES.sub(" ", sensor).split()) or "1"


def parse_column(index: int, name: str) -> Column:
    label, unit = _split_unit(name[:200])
    words = words_of(label)
    alone = unit_of(words)
    if _TIME.search(words) or (words == "x" and unit == "s") or alone in UNITS["time"]:
        suffix = unit_of(re.sub(r"^time(stamp)?", "", words))
        return Column(index, name, "time", unit=unit or (suffix if suffix in UNITS["time"] else None))
    if _COUNTER.fullmatch(words):
        return Column(index, name, "counter")
    if _LABEL.fullmatch(words) and not unit:
        return Column(index, name, "label")
    if metadata_key(name):
        return Column(index, name, "metadata")
    if unit in UNITS["gyro"] and not _motion(words)[1]:
        words = re.sub(r"(?<=[a-z])([xyz])$", r" \1", words)  # as in WitMotion's "AsX(°/s)"
    role, axis, rest = (None, None, "") if _DERIVED.search(words) else _motion(words)
    if axis and not role:
        role = next((role for role in ("accel", "gyro") if unit in UNITS[role]), None)
    if role == "gyro" and unit in UNITS["accel"]:
        role = "gravity"  # as in "gx (m/s2)"
    if axis and (role or not rest):
        return Column(index, name, role, axis, unit, words_of(label.split(":")[0]) if ":" in label else rest)
    return Column(index, name, "emg" if "emg" in words and "status" not in words else None, unit=unit)


def _motion(words: str) -> tuple[str | None, str | None, str]:
    """The role, the axis and the words that remain."""
    role = None
    for candidate, pattern in _ROLE_WORDS.items():
        if found := re.search(rf"(?:{pattern})(?=[xyz]?(?![a-z]))", words):
            role, words = candidate, f"{words[: found.start()]} {words[found.end() :]}"
            break
    else:
        if found := re.search(r"(?<![a-z])([agw]) ?(?=[xyz](?![a-z]))", words):
            role, words = _LETTERS[found[1]], f"{words[: found.start()]} {words[found.end() :]}"
    axis = re.search(r"(?<![a-z])([xyz])( ?axis)?(?![a-z])", words)
    if not axis:
        return None, None, words
    return role, axis[1], " ".join(f"{words[: axis.start()]} {words[axis.end() :]}".split())


def file_role(stem: str) -> tuple[str | None, str]:
    """The sensor that a file's name speaks of, if just one, and the rest, which its partners share."""
    words, roles = words_of(stem), []
    for role, pattern in {**_ROLE_WORDS, "emg": r"s?emg", "imu": r"\bimu"}.items():
        words, found = re.subn(rf"(?:{pattern})(?=(data|uncalibrated)?(?![a-z]))", " ", words)
        roles += [role] if found and role != "imu" else []
    return roles[0] if len(roles) == 1 else None, " ".join(words.split())


def segment_in(text: str) -> str | None:
    try:
        return segment_name(text)
    except ValueError:
        return None
