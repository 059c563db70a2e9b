"""Why a fit or a prediction can fail. Each message names the cause and the remedy."""


class SolverError(Exception):
    """The input has no answer. `code` is a stable name for the reason."""

    code = "invalid_problem"


class NotSeparableError(SolverError):
    code = "not_separable"


class InfeasibleNuError(SolverError):
    code = "infeasible_nu"


class NeedsFeaturesError(SolverError):
    """Raised where a kernel must be evaluated, but only precomputed values are at hand."""

    def __str__(self) -> str:
        return "A precomputed kernel cannot be evaluated on features: use another kernel."


class KernelOverflowError(SolverError):
    code = "kernel_overflow"

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row
        """The row that could not be predicted, if the error is about one."""
