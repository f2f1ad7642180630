"""Screens to an MP4 file."""

import io
from collections.abc import Iterable
from pathlib import Path

import av

from dqn.basics import Array
from dqn.outputs import SIGNATURE
from dqn.runs.files import write_atomically

SMALL_SCREEN = 320


def write_video(path: Path, screens: Iterable[Array], per_second: float) -> None:
    content = io.BytesIO()
    with av.open(content, "w", format="mp4") as container:
        container.metadata["comment"] = SIGNATURE
        stream = container.add_stream(
            "h264", rate=round(per_second), options={"preset": "veryfast"}
        )
        for number, screen in enumerate(screens):
            # The format halves the colour's resolution, which would smear one-pixel sprites.
            if (longest := max(screen.shape)) <= SMALL_SCREEN:
                times = 2 * max(1, SMALL_SCREEN // (2 * longest))
                screen = screen.repeat(times, axis=0).repeat(times, axis=1)
            if number == 0:
                height, width = (side + side % 2 for side in screen.shape[:2])
                stream.codec_context.height, stream.codec_context.width = height, width
            container.mux(stream.encode(av.VideoFrame.from_ndarray(screen, format="rgb24")))
        container.mux(stream.encode())
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content.getvalue())
