"""Runs on MicroPython, which has FAT: `format IMAGE SECTORS`, or `copy IMAGE FOLDER` to take its logs out."""

import sys

import vfs

sys.path.append(__file__.rsplit("/", 2)[0])

from models.sdcard import Image

_, action, path, argument = sys.argv
if action == "format":
    vfs.VfsFat.mkfs(Image(path, int(argument)))
else:
    volume = vfs.VfsFat(Image(path))
    for entry in volume.ilistdir("/S2S"):
        with volume.open("/S2S/" + entry[0], "rb") as log, open(argument + "/" + entry[0], "wb") as copy:
            while piece := log.read(4096):
                copy.write(piece)
