"""openSMILE's engine, kept from one signal to the next.

`opensmile.Smile` starts a new engine for every signal, which is slow on the short ones. Resetting
one gives the same values.
"""

import queue
from pathlib import Path
from typing import Any

import numpy as np
import opensmile
from opensmile.core.lib import OpenSMILE, OpenSmileException

from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.errors import InputError

_CONFIGS = Path(opensmile.__file__).parent / "core" / opensmile.config.CONFIG_ROOT
_SOURCE = opensmile.config.EXTERNAL_SOURCE_COMPONENT
_SINK = opensmile.config.EXTERNAL_OUTPUT_COMPONENT
_OPTIONS = {
    "source": _CONFIGS / opensmile.config.EXTERNAL_INPUT_CONFIG,
    "sink": _CONFIGS / opensmile.config.EXTERNAL_OUTPUT_SINGLE_CONFIG,
    "bufferModeRbConf": _CONFIGS / "shared/BufferModeRb.conf.inc",
    "frameModeFunctionalsConf": _CONFIGS / "shared/FrameModeFunctionals.conf.inc",
    "sampleRate": SAMPLE_RATE,
    "nBits": 16,
}


class Smile:
    """One level of a named feature set, or of a configuration file. Threads can share it."""

    def __init__(self, config: Path | str, level: str) -> None:
        if isinstance(config, str):
            config = _CONFIGS / f"{opensmile.FeatureSet[config].value}.conf"
        self._config, self._level = Path(config).resolve(), level
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        engine = self._start()
        width = engine.external_sink_get_num_elements(_SINK)
        self.names = [engine.external_sink_get_element_name(_SINK, i) for i in range(width)]
        self._idle.put(engine)

    def __call__(self, signal: np.ndarray) -> np.ndarray:
        """(frames, names) of samples below full scale. Too short a signal has no frames."""
        try:
            engine = self._idle.get_nowait()
        except queue.Empty:
            engine = self._start()
        frames = [np.zeros((0, len(self.names)), np.float32)]
        engine.external_sink_set_callback_ex(_SINK, lambda rows, _: frames.append(rows.copy()))
        engine.external_audio_source_write_data(_SOURCE, (signal * 32768).astype("i2").tobytes())
        engine.external_audio_source_set_eoi(_SOURCE)
        engine.run()
        engine.reset()
        self._idle.put(engine)
        table = np.concatenate(frames)
        frames.clear()  # the engine keeps every callback that it was given
        return table

    def _start(self) -> Any:
        engine = OpenSMILE()
        try:
            engine.initialize(str(self._config), _OPTIONS | {"sinkLevel": self._level})
        except UnicodeEncodeError as error:
            raise InputError(f"openSMILE needs a path in ASCII; move {error.object}") from None
        except OpenSmileException as error:
            raise InputError(
                f"openSMILE cannot use {self._config} ({error}). It must include \\cm[source] and "
                f"\\cm[sink], and write a level named {self._level}"
            ) from None
        return engine
