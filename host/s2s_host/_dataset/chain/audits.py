"""Adds the chain's findings to the audits of one body's sensors."""

from collections.abc import Sequence
from dataclasses import replace

from s2s_host._dataset.audit import is_miswired, with_findings
from s2s_host._dataset.chain.body import Sensor
from s2s_host._dataset.chain.findings import findings
from s2s_host._dataset.chain.links import measure
from s2s_host._dataset.chain.members import side
from s2s_host._dataset.chain.summary import summary
from s2s_host._dataset.model import Audit


def chained(audits: Sequence[Audit], labels: Sequence[str]) -> list[Audit]:
    if len(audits) < 2:
        return list(audits)
    zero_ns = audits[0].loaded.origin_ns
    sensors = [
        Sensor(
            label,
            audit.loaded.segment or audit.segment,  # --segment names one place for all the files
            side(label),
            audit.loaded.signals,
            (audit.loaded.origin_ns - zero_ns) / 1e9,
            is_miswired(audit.findings),
        )
        for audit, label in zip(audits, labels, strict=True)
    ]
    measured = list(measure(sensors))
    found = list(findings(sensors, measured))
    return [
        replace(
            with_findings(audit, [finding for owner, finding in found if owner == place]),
            chain=summary(sensors, measured, place),
        )
        for place, audit in enumerate(audits)
    ]
