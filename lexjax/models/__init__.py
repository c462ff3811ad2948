"""Networks and classifiers, as pure functions of arrays."""

from lexjax.models.cnn import ARCHITECTURES, RawCNN
from lexjax.models.kernels import RadialBasis
from lexjax.models.linear import Linear, fit_logistic
from lexjax.models.lstm import SegmentLSTM
from lexjax.models.scaling import Scaler, fit_scaler

__all__ = [
    "ARCHITECTURES",
    "Linear",
    "RadialBasis",
    "RawCNN",
    "Scaler",
    "SegmentLSTM",
    "fit_logistic",
    "fit_scaler",
]
