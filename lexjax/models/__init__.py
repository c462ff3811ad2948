"""Networks and classifiers, as pure functions of arrays."""

from lexjax.models.cnn import ARCHITECTURES, RawCNN
from lexjax.models.kernels import RadialBasis
from lexjax.models.linear import Linear, TwoLayers
from lexjax.models.logistic import fit_logistic
from lexjax.models.lstm import SegmentLSTM
from lexjax.models.scaling import Scaler, fit_scaler
from lexjax.models.trees import DecisionTree

__all__ = [
    "ARCHITECTURES",
    "DecisionTree",
    "Linear",
    "RadialBasis",
    "RawCNN",
    "Scaler",
    "SegmentLSTM",
    "TwoLayers",
    "fit_logistic",
    "fit_scaler",
]
