"""`s2s-host preflight`."""

from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime

import click

from s2s_host._cli.output import FAILED, OK, json_option, note, refusing, say, say_json
from s2s_host._core.marks import Mark
from s2s_host._device.flashes import FlashLog
from s2s_host._device.preflight import assess, failures
from s2s_host._device.trial import Outcome, run_trial, simulated
from s2s_host._sim.faults import FAULTS
from s2s_host._sim.slow_faults import SLOW_FAULTS
from s2s_host._stream.port import Port, PortError
from s2s_host._stream.socket_port import port_named
from s2s_host._trust.ledger import UnusableStore
from s2s_host._trust.quarantine import QuarantineStore
from s2s_host._trust.store import KeyStore

_SHOWN = {"passed": "ok", "warning": "warning", "failed": "FAILED", "not-checked": "not checked"}


@click.command()
@click.argument("port", required=False)
@click.option("--demo", is_flag=True, help="Check the simulated wearable, and leave your key store alone.")
@click.option(
    "--fault",
    type=click.Choice([*FAULTS, *SLOW_FAULTS]),
    metavar="NAME",
    help="With --demo: break it this way. Most faults in `s2s-host demo --help` work here.",
)
@json_option
def preflight(port: str | None, demo: bool, fault: str | None, as_json: bool) -> int:
    """Say go or no-go for the worn board on PORT, in under 30 s. Nothing is recorded.

    It asks the wearer to rest, and then to move. Exit status 0 is a go, and 1 a no-go.
    """
    if demo == (port is not None):
        raise click.UsageError("give either a PORT or --demo")
    if fault and not demo:
        raise click.UsageError("--fault needs --demo")
    link: Port
    marks: list[Mark] = []
    if port is None:
        link, trust, flashes = simulated(fault)
    else:
        with refusing(PortError, UnusableStore):
            link, trust, flashes = port_named(port), KeyStore().trust(), FlashLog().entries()
            marks = QuarantineStore().marks()
    with closing(link), refusing(PortError, UnusableStore):
        link.open()
        trial = run_trial(link, trust, note)
    outcomes = assess(trial, flashes, datetime.now(UTC), marks)
    go = not failures(outcomes)
    if as_json:
        say_json({"go": go, "checks": [{"name": name, **asdict(one)} for name, one in outcomes.items()]})
    else:
        _show(outcomes)
    return OK if go else FAILED


def show_outcomes(outcomes: dict[str, Outcome]) -> None:
    for name, outcome in outcomes.items():
        say(f"{_SHOWN[outcome.state]:12} {name:12} {outcome.message}")
        if outcome.advice:
            say(f"{'':25} {outcome.advice}")


def _show(outcomes: dict[str, Outcome]) -> None:
    show_outcomes(outcomes)
    if failed := failures(outcomes):
        say(f"NO-GO: {', '.join(failed)}")
    elif warned := [name for name, outcome in outcomes.items() if outcome.state == "warning"]:
        say(f"GO, with warnings: {', '.join(warned)}")
    else:
        say("GO")
