"""Lines an armband's sessions up with a sound recording of the same wearer, which `--like` names."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from s2s_host._audit.result import AuditSummary
from s2s_host._audit.sources import Given, recording_of, sources_of
from s2s_host._core.recording import Recording
from s2s_host._io import Overrides

_CODE = "emg-rotated"


class Reference:
    def __init__(self, given: Given | Iterable[Given], overrides: Overrides) -> None:
        """Raises ValueError if a recording cannot be read, or none has EMG."""
        sources = sources_of(given, overrides).sources
        recordings = [recording_of(one, overrides) for one in sources]
        self.paths = [path for one in recordings for path in one.paths]
        self.warnings: list[str] = []
        self._recordings = [one for one in recordings if one.signals.emg]
        if not self._recordings:
            raise ValueError("--like (like= in Python) lines an armband up, but what it names has no EMG")
        if forged := next((one for one in self._recordings if one.verified is False), None):
            raise ValueError(f"--like (like= in Python) names {forged.name}, which does not verify")

    def compared(
        self, summaries: Sequence[AuditSummary], load: Callable[[int], Recording]
    ) -> list[AuditSummary]:
        """With each session's turn from the reference, in place of any turn from another session."""
        from s2s_host._audit.emg.rotation import turn_findings

        sessions: dict[Hashable, list[int]] = {}
        for number, summary in enumerate(summaries):
            if summary.reading.emg_rate_hz:
                sessions.setdefault(_session(summary), []).append(number)
        results, self.warnings = list(summaries), []
        for numbers in sessions.values():
            signals = [load(number).signals for number in numbers]
            widths = {one.emg.channels.shape[1] for one in signals if one.emg}
            first = summaries[numbers[0]]
            subject = first.metadata.get("subject")
            like = [
                one.signals
                for one in self._recordings
                if one.signals.emg
                and widths == {one.signals.emg.channels.shape[1]}
                and (subject is None or one.metadata.get("subject", subject) == subject)
            ]
            if not like:
                self.warnings.append(
                    f"The session of {first.name} was not lined up with --like, which holds no recording "
                    "of the same subject with the same number of channels."
                )
                continue
            found = turn_findings(signals, like)
            for number in numbers:
                results[number] = results[number].with_findings(found, without=[_CODE])
        return results


def _session(summary: AuditSummary) -> Hashable:
    """One wearing of the band. If no session is named, the files of one folder are taken to be one."""
    subject, session, sensor = map(summary.metadata.get, ("subject", "session", "sensor"))
    return subject, sensor, session or (summary.paths[0].parent if summary.paths else summary.name)
