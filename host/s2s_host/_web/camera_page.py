"""What the camera page loads besides its scripts: the keypoint laws, and the pose model if it is there."""

import json
from pathlib import Path

from s2s_host._laws import keypoints
from s2s_host._web import pose_model


def files() -> dict[str, bytes]:
    model = pose_model.stored()
    return {
        "keypoints.py": Path(keypoints.__file__).read_bytes(),
        "pose/present.json": json.dumps(bool(model)).encode(),
        **{f"pose/{name}": body for name, body in model.items()},
    }
