"""`s2s-host boards`."""

import click

from s2s_host._cli.output import refusing, say
from s2s_host._device.boards import Board, UnusableBoard, board_path, load_board, shipped
from s2s_host._device.budget import check_link, link_bytes_s


@click.command()
@click.argument("name", required=False)
def boards(name: str | None) -> None:
    """List the boards that `flash` knows. Pins are GPIO numbers.

    With NAME, print that board's file as a start for your own: `s2s-host boards pico > mine.toml`.
    With the path of your own file, check it.
    """
    with refusing(UnusableBoard):
        if name is None:
            _table([load_board(known) for known in shipped()])
        elif board_path(name) in shipped().values():
            for line in board_path(name).read_text(encoding="utf-8").splitlines():
                say(line)
        else:
            board = load_board(name)
            check_link(board)
            _table([board])


def _table(listed: list[Board]) -> None:
    rows = [("NAME", "BOARD", "SDA", "SCL", "EMG", "LED", "STREAM"), *map(_row, listed)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def _row(board: Board) -> tuple[str, ...]:
    emg = f"{', '.join(map(str, board.emg_pins))}: {board.emg.kind} {board.emg.rate_hz} Hz"
    return (
        board.name,
        board.description,
        str(board.imu.sda),
        str(board.imu.scl),
        emg if board.emg_pins else "-",
        "-" if board.led is None else str(board.led),
        f"{link_bytes_s(board)} B/s",
    )
