"""Loads a sentence model, once a process, and turns texts into unit vectors. Everything here blocks."""

import os
import re
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from flowkit.state.errors import FlowkitError, MissingExtra

if TYPE_CHECKING:
    from fastembed import TextEmbedding
    from numpy import float32
    from numpy.typing import NDArray

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_ONNX_FILES = ("onnx/model.onnx", "model.onnx")
_loading = threading.Lock()


class ModelUnavailable(FlowkitError):
    """A local model could not be found, downloaded or read."""

    code = "model_unavailable"

    def __init__(self, model: str, reason: str) -> None:
        super().__init__(
            f"the embedding model {model!r} could not be loaded: {reason.rstrip('.')}. Give the name of a Hugging Face "
            f"repository, or a folder, that holds {_ONNX_FILES[0]} and its tokenizer."
        )


def encode(model: str, texts: Sequence[str]) -> "NDArray[float32]":
    """Return a unit vector for each text."""
    with _loading:
        loaded = _load(model)
    import numpy

    vectors = numpy.array(list(loaded.embed(texts)), dtype=numpy.float32)
    units: NDArray[float32] = vectors / numpy.linalg.norm(vectors, axis=-1, keepdims=True)
    return units


@cache
def _load(model: str) -> "TextEmbedding":
    try:
        from fastembed import TextEmbedding
    except ImportError as error:
        raise MissingExtra("EmbeddingRouter", "router") from error
    folder = _folder(model)
    _register(model, _onnx_file(model, folder) if folder else _ONNX_FILES[0])
    try:
        return TextEmbedding(model, cache_dir=str(cache_folder()), specific_model_path=folder and str(folder))
    except Exception as error:  # The hub client, the tokenizer and onnxruntime share no narrower class.
        raise ModelUnavailable(model, str(error)) from error


def _folder(model: str) -> Path | None:
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    if not _HUB_NAME.fullmatch(model):
        raise ModelUnavailable(model, "there is no such folder")
    return None


def _onnx_file(model: str, folder: Path) -> str:
    for name in _ONNX_FILES:
        if (folder / name).is_file():
            return name
    raise ModelUnavailable(model, "the folder has no ONNX model")


def _register(model: str, onnx_file: str) -> None:
    """Register the model with fastembed, which loads only the models that it knows."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if all(known["model"].lower() != model.lower() for known in TextEmbedding.list_supported_models()):
        # The width is only kept as a description, and is not known before the model is loaded.
        TextEmbedding.add_custom_model(
            model, PoolingType.MEAN, normalization=False, sources=ModelSource(hf=model), dim=0, model_file=onnx_file
        )


def cache_folder() -> Path:
    # fastembed's own default is in the temporary folder, which is shared between users and emptied at boot.
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
    return Path(base, "flowkit", "models")
