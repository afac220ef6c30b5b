"""What a model plugin builds on: one trainer for Flax modules, one path for estimators.

Each name is imported on first use, so that an estimator never pays for JAX, nor a Flax module
for scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hedgerow.data.preprocess import Clip as Clip
    from hedgerow.data.preprocess import Preprocessor as Preprocessor
    from hedgerow.data.preprocess import Scaling as Scaling
    from hedgerow.training.anomaly import Threshold as Threshold
    from hedgerow.training.anomaly import attack_odds as attack_odds
    from hedgerow.training.anomaly import benign_rows as benign_rows
    from hedgerow.training.anomaly import choose_threshold as choose_threshold
    from hedgerow.training.chunks import in_chunks as in_chunks
    from hedgerow.training.chunks import on_all_cores as on_all_cores
    from hedgerow.training.compiler import compiled as compiled
    from hedgerow.training.estimator import EstimatorDetector as EstimatorDetector
    from hedgerow.training.estimator import EstimatorModel as EstimatorModel
    from hedgerow.training.flax_detector import FlaxDetector as FlaxDetector
    from hedgerow.training.flax_model import FlaxModel as FlaxModel
    from hedgerow.training.layers.conv import Conv as Conv
    from hedgerow.training.layers.conv import ParallelConv as ParallelConv
    from hedgerow.training.layers.dense import Dense as Dense
    from hedgerow.training.layers.dropout import Dropout as Dropout
    from hedgerow.training.layers.norm import BatchNorm as BatchNorm
    from hedgerow.training.layers.recurrent import GRU as GRU
    from hedgerow.training.layers.recurrent import LSTM as LSTM
    from hedgerow.training.layers.recurrent import Bidirectional as Bidirectional
    from hedgerow.training.recipe import Batch as Batch
    from hedgerow.training.recipe import BatchSize as BatchSize
    from hedgerow.training.recipe import ClassWeights as ClassWeights
    from hedgerow.training.recipe import Epochs as Epochs
    from hedgerow.training.recipe import LearningRate as LearningRate
    from hedgerow.training.recipe import Patience as Patience
    from hedgerow.training.recipe import Recipe as Recipe
    from hedgerow.training.torch_model import TorchModel as TorchModel
else:
    _HOMES = {
        "data.preprocess": "Clip Preprocessor Scaling",
        "training.anomaly": "Threshold attack_odds benign_rows choose_threshold",
        "training.chunks": "in_chunks on_all_cores",
        "training.compiler": "compiled",
        "training.estimator": "EstimatorDetector EstimatorModel",
        "training.flax_detector": "FlaxDetector",
        "training.flax_model": "FlaxModel",
        "training.layers.conv": "Conv ParallelConv",
        "training.layers.dense": "Dense",
        "training.layers.dropout": "Dropout",
        "training.layers.norm": "BatchNorm",
        "training.layers.recurrent": "Bidirectional GRU LSTM",
        "training.recipe": "Batch BatchSize ClassWeights Epochs LearningRate Patience Recipe",
        "training.torch_model": "TorchModel",
    }
    _MODULES = {name: home for home, names in _HOMES.items() for name in names.split()}
    __all__ = sorted(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"hedgerow.{_MODULES[name]}"), name)
