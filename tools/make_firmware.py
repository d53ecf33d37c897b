"""Builds the folder that plain mpremote installs: make_firmware.py BOARD FOLDER [--portable].

--portable leaves out the Thumb kernels, for a MicroPython built without the inline assembler.
"""

import sys
from pathlib import Path

from s2s_host._device.boards import UnusableBoard, load_board
from s2s_host._device.budget import check_link
from s2s_host._device.image import CONFIG, KEY, MAIN, build_image


def main(name: str, parent: str, *options: str) -> None:
    if options not in ((), ("--portable",)):
        sys.exit(__doc__)
    try:
        board = load_board(name)
        check_link(board)
    except UnusableBoard as error:
        sys.exit(f"Error: {error}")
    folder = Path(parent) / board.name
    build_image(board, board.architecture, folder, thumb=not options)
    print(f"Built {folder} for {board.architecture}. To install it:")
    if not (folder / KEY).exists():
        print(f"  s2s-host keys new --out {folder}")
    print(f"  cd {folder}")
    print(f"  mpremote connect PORT cp -r lib {CONFIG} {KEY} {MAIN} : + reset")


if __name__ == "__main__":
    main(*sys.argv[1:])
