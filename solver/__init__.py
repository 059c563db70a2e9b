"""Support vector machines by the dual problem: arrays in, arrays out.

>>> found = fit(CSVC(kernel=Linear(), C=10), np.array([[0.0], [2.0]]), [0, 1])
>>> Predictor(found.model).decision(np.array([[3.0]]))
array([[2.]])
"""

from solver.arrays import Matrix
from solver.code_cache import is_compiled
from solver.cpus import available_cpus
from solver.errors import InfeasibleNuError, KernelOverflowError, NotSeparableError, SolverError
from solver.kernels import Gaussian, Kernel, Linear, Polynomial, Precomputed, Sigmoid, scale_gamma
from solver.learners import CSVC, EpsilonSVR, HardMargin, Learner, NuSVC, NuSVR, OneClass
from solver.libsvm_rules import LibsvmRules
from solver.model import Basis, Calibration, Fit, Machine, Model, Report, Scheme, Stop
from solver.networks.learner import Network
from solver.networks.sweep import sweep_networks
from solver.networks.training import NetworkFit, fit_network, update_network
from solver.prediction import Predictor
from solver.sweep import Trial, sweep
from solver.theory.bounds import vc_confidence, vc_dimension
from solver.theory.geometry import Geometry
from solver.theory.mercer import FeatureMap
from solver.theory.record import TrainingRecord
from solver.theory.shattering import Shattering, shatter
from solver.training import fit
from solver.warming import warm_up, warm_up_prediction

__all__ = [
    "CSVC",
    "Basis",
    "Calibration",
    "EpsilonSVR",
    "FeatureMap",
    "Fit",
    "Gaussian",
    "Geometry",
    "HardMargin",
    "InfeasibleNuError",
    "Kernel",
    "KernelOverflowError",
    "Learner",
    "LibsvmRules",
    "Linear",
    "Machine",
    "Matrix",
    "Model",
    "Network",
    "NetworkFit",
    "NotSeparableError",
    "NuSVC",
    "NuSVR",
    "OneClass",
    "Polynomial",
    "Precomputed",
    "Predictor",
    "Report",
    "Scheme",
    "Shattering",
    "Sigmoid",
    "SolverError",
    "Stop",
    "TrainingRecord",
    "Trial",
    "available_cpus",
    "fit",
    "fit_network",
    "is_compiled",
    "scale_gamma",
    "shatter",
    "sweep",
    "sweep_networks",
    "update_network",
    "vc_confidence",
    "vc_dimension",
    "warm_up",
    "warm_up_prediction",
]
