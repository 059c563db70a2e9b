"""Support vector machines by the dual problem: arrays in, arrays out.

>>> found = fit(CSVC(kernel=Linear(), C=10), np.array([[0.0], [2.0]]), [0, 1])
>>> Predictor(found.model).decision(np.array([[3.0]]))
array([[2.]])
"""

from solver.arrays import Matrix
from solver.errors import InfeasibleNuError, KernelOverflowError, NotSeparableError, SolverError
from solver.kernels import Gaussian, Kernel, Linear, Polynomial, Sigmoid, scale_gamma
from solver.learners import CSVC, EpsilonSVR, HardMargin, Learner, NuSVC, NuSVR, OneClass
from solver.libsvm_rules import LibsvmRules
from solver.model import Calibration, Fit, Machine, Model, Report, Scheme, Stop
from solver.prediction import Predictor
from solver.sweep import Trial, sweep
from solver.threads import available_cpus
from solver.training import fit
from solver.warming import is_compiled, warm_up

__all__ = [
    "CSVC",
    "Calibration",
    "EpsilonSVR",
    "Fit",
    "Gaussian",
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
    "NotSeparableError",
    "NuSVC",
    "NuSVR",
    "OneClass",
    "Polynomial",
    "Predictor",
    "Report",
    "Scheme",
    "Sigmoid",
    "SolverError",
    "Stop",
    "Trial",
    "available_cpus",
    "fit",
    "is_compiled",
    "scale_gamma",
    "sweep",
    "warm_up",
]
