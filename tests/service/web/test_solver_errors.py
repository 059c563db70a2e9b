from service.errors import status_of
from service.web.problems import problem_of
from solver import KernelOverflowError


def test_a_solver_error_that_nothing_has_translated_is_still_the_callers_problem():
    problem = problem_of(None, KernelOverflowError("Scale the features."))
    assert (status_of(problem), problem.code) == (422, "kernel_overflow")
    assert problem.detail == "Scale the features."
