"""What a plugin gives and what it may rely on. Nothing here imports a training library."""

from hedgerow.contracts.attack import Access, Attack, Budget, Norm, Target
from hedgerow.contracts.dataset import Dataset, Reading, Table
from hedgerow.contracts.detector import Detector, Differentiable, Epoch, Prediction, TrainingLog
from hedgerow.contracts.errors import ContractError, InputError, JobFailed, Unsupported, suggestion
from hedgerow.contracts.evasion import Changes, Room, Rules
from hedgerow.contracts.graph import ANY_ROWS, Graph, Tensor
from hedgerow.contracts.model import Model, Problem, Rows, Task
from hedgerow.contracts.plugin import Plugin
from hedgerow.contracts.recovery import (
    Action,
    Condition,
    Dynamics,
    Observation,
    Recovery,
    Scalar,
    Simulator,
)
from hedgerow.contracts.schema import Schema
from hedgerow.contracts.values import Frozen, Labels, Matrix

__all__ = [
    "ANY_ROWS",
    "Access",
    "Action",
    "Attack",
    "Budget",
    "Changes",
    "Condition",
    "ContractError",
    "Dataset",
    "Detector",
    "Differentiable",
    "Dynamics",
    "Epoch",
    "Frozen",
    "Graph",
    "InputError",
    "JobFailed",
    "Labels",
    "Matrix",
    "Model",
    "Norm",
    "Observation",
    "Plugin",
    "Prediction",
    "Problem",
    "Reading",
    "Recovery",
    "Room",
    "Rows",
    "Rules",
    "Scalar",
    "Schema",
    "Simulator",
    "Table",
    "Target",
    "Task",
    "Tensor",
    "TrainingLog",
    "Unsupported",
    "suggestion",
]
