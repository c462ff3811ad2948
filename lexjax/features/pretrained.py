"""Vectors from frozen pretrained encoders. Like openSMILE, they are preparation on the host."""

import contextlib
import dataclasses
import functools
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import jax
import numpy as np
from pydantic import Field
from safetensors import SafetensorError

from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.cohort.cache import digest, file_digest
from lexjax.cohort.features import Feature, Reads
from lexjax.cohort.samples import Sample
from lexjax.errors import InputError
from lexjax.settings import Name

Stamps = tuple[tuple[Path, int, int], ...]

_UNUSED = "pooler.", "masked_spec_embed"  # weights that no vector of ours passes through
_CHUNK_TOKENS = 512
_PIECE_SAMPLES = 10 * SAMPLE_RATE  # attention's memory grows with the square of this
_ONE_AT_A_TIME = threading.Lock()  # PyTorch uses every core by itself


@dataclasses.dataclass(frozen=True, kw_only=True)
class TextStates(Feature):
    """The last layer's first vector, [CLS], averaged over chunks of the words as written.

    Attributes:
        text_encoder: a name on the model hub, or a folder.
    """

    reads = "text"

    text_encoder: Name = "google-bert/bert-base-uncased"

    def extract(self, sample: Sample) -> np.ndarray:
        with _running(self.text_encoder, "text") as (tokeniser, model):
            if not sample.tokens:
                return np.full(model.config.hidden_size, np.nan, np.float32)
            size = min(_CHUNK_TOKENS, tokeniser.model_max_length, _positions(model.config))
            chunks = tokeniser(
                sample.text, truncation=True, max_length=size, return_overflowing_tokens=True
            )["input_ids"]
            states = (model(_batch(np.array(ids), model)).last_hidden_state for ids in chunks)
            return np.mean([state[0, 0].cpu().numpy() for state in states], axis=0)

    def title(self) -> str:
        return f"text encoder {self.text_encoder}"

    def revision(self) -> Any:
        return _revision(self.text_encoder)

    def weights_digest(self) -> str:
        return _weights_digest(self.text_encoder, "text")


@dataclasses.dataclass(frozen=True, kw_only=True)
class SpeechStates(Feature):
    """The mean and deviation over time of a frozen speech encoder's states.

    Attributes:
        speech_encoder: a name on the model hub, or a folder.
        layer: 0 is the input to the first. Unset, all are averaged: the last alone knows words,
            and has forgotten the voice.
    """

    reads = "audio"

    speech_encoder: Name = "facebook/wav2vec2-base-960h"
    layer: Annotated[int, Field(ge=0)] | None = None

    def extract(self, sample: Sample) -> np.ndarray:
        encoder, layer = self.speech_encoder, self.layer
        with _running(encoder, "audio") as (normalise, model):
            if layer is not None and layer > (last := model.config.num_hidden_layers):
                raise InputError(f"{encoder} has the layers 0 to {last}, and no layer {layer}")
            if not sample.recordings:
                return np.full(2 * model.config.hidden_size, np.nan, np.float32)
            audio, frames, sums = np.concatenate(sample.spans()), 0, np.zeros(())
            for piece in np.array_split(audio, -(-len(audio) // _PIECE_SAMPLES)):
                values = normalise(piece, sampling_rate=SAMPLE_RATE)["input_values"][0]
                layers = model(_batch(values, model), output_hidden_states=True).hidden_states
                states = np.array([each[0].cpu().numpy() for each in layers], float)
                frames += states.shape[1]
                sums = sums + np.stack([states.sum(axis=1), np.square(states).sum(axis=1)])
        means, squares = sums / frames
        vectors = np.hstack([means, np.sqrt(np.maximum(squares - means**2, 0))])
        return (vectors.mean(axis=0) if layer is None else vectors[layer]).astype(np.float32)

    def title(self) -> str:
        layer = "" if self.layer is None else f" layer {self.layer}"
        return f"speech encoder {self.speech_encoder}{layer}"

    def revision(self) -> Any:
        return _revision(self.speech_encoder)

    def weights_digest(self) -> str:
        return _weights_digest(self.speech_encoder, "audio")


def _weights_digest(encoder: str, reads: Reads) -> str:
    """Of the weights' files alone, so that a new README or another folder changes nothing."""
    with _running(encoder, reads):  # so that they have been downloaded
        folder = _folder_of(encoder)
    files = sorted(folder.glob("*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))
    return digest(*map(file_digest, files))


def _batch(values: np.ndarray, model: Any) -> Any:
    import torch

    return torch.as_tensor(values[None], device=model.device)


@contextlib.contextmanager
def _running(encoder: str, reads: Reads) -> Iterator[tuple[Any, Any]]:
    with _ONE_AT_A_TIME:
        yield _load(encoder, reads, _stamps(encoder))


@functools.lru_cache(maxsize=1)
def _load(encoder: str, reads: Reads, _as_of: Stamps) -> tuple[Any, Any]:
    with _loading(encoder) as transformers:
        import torch

        no_code = {"trust_remote_code": False}
        config = transformers.AutoConfig.from_pretrained(encoder, **no_code)
        _check_kind(encoder, config, reads)
        maker = transformers.AutoTokenizer if reads == "text" else transformers.AutoFeatureExtractor
        first = maker.from_pretrained(encoder, **no_code)
        if reads == "text":
            _check_tokeniser(encoder, first)
        reporting = {"output_loading_info": True, "ignore_mismatched_sizes": True}
        model, loaded = transformers.AutoModel.from_pretrained(
            encoder, dtype=torch.float32, **reporting, **no_code
        )
    misshapen = (each if isinstance(each, str) else each[0] for each in loaded["mismatched_keys"])
    if lost := [
        n for n in (*loaded["missing_keys"], *misshapen) if not any(u in n for u in _UNUSED)
    ]:
        raise InputError(
            f"{len(lost)} of the weights of {encoder!r}, such as {min(lost)}, are missing or of "
            "another shape, and would be random; save the encoder itself with save_pretrained"
        )
    return first, model.eval().requires_grad_(False).to(_device())


def _device() -> str:
    """The card that JAX gave this task, where the tasks of a node each have their own."""
    import torch

    if not torch.cuda.is_available():
        return "cpu"
    own = jax.local_devices()[0]
    return f"cuda:{own.local_hardware_id}" if own.platform == "gpu" else "cuda"


def _check_kind(encoder: str, config: Any, reads: Reads) -> None:
    hears = hasattr(config, "conv_stride")
    generates = config.is_encoder_decoder or getattr(config, "is_decoder", False)
    if generates or hears != (reads == "audio"):
        raise _unsupported(encoder, reads, f"is a {config.model_type} model")


def _check_tokeniser(encoder: str, tokeniser: Any) -> None:
    """In GPT-2 and its like, the first vector has seen the first word alone."""
    if tokeniser("a")["input_ids"][:1] != [tokeniser.cls_token_id]:
        raise _unsupported(encoder, "text", "has no [CLS] vector that sums a text up")
    if len(tokeniser) <= len(tokeniser.all_special_ids):
        raise InputError(f"{encoder!r} has no vocabulary; save its tokeniser beside its weights")


def _unsupported(encoder: str, reads: Reads, fault: str) -> InputError:
    wanted = "BERT or RoBERTa" if reads == "text" else "wav2vec2, WavLM or HuBERT"
    return InputError(f"{encoder!r} {fault}, so it is not supported; use an encoder like {wanted}")


def _positions(config: Any) -> int:
    return getattr(config, "max_position_embeddings", _CHUNK_TOKENS)


def _revision(encoder: str) -> Any:
    """Changes whenever the weights do."""
    if Path(encoder).is_dir():
        return _digests(_stamps(encoder))
    with _ONE_AT_A_TIME:
        return _folder_of(encoder).name


def _folder_of(encoder: str) -> Path:
    with _loading(encoder) as transformers:
        return Path(transformers.utils.cached_file(encoder, "config.json")).parent


def _stamps(encoder: str) -> Stamps:
    """Of a folder's files: enough to tell, within one process, that none has changed."""
    files = ((path, path.stat()) for path in sorted(Path(encoder).glob("*")) if path.is_file())
    return tuple((path.absolute(), stat.st_ctime_ns, stat.st_size) for path, stat in files)


@functools.lru_cache(maxsize=8)
def _digests(stamps: Stamps) -> list[str]:
    return [file_digest(path) for path, *_ in stamps]


@contextlib.contextmanager
def _loading(encoder: str) -> Iterator[Any]:
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError:
        raise InputError(
            'bert and wav2vec2 need an extra; in a clone of lexjax: pip install ".[pretrained]"'
        ) from None
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # it would list the task's head, which is unused
    try:
        yield transformers
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"cannot load {encoder!r} from the hub or a folder: {reason}") from None
    finally:
        transformers.logging.set_verbosity(verbosity)
