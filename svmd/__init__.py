"""The Python client of svmd, a REST service for support vector machines."""

from svmd import results
from svmd._client import Client
from svmd._errors import (
    APIError,
    JobError,
    ProblemError,
    SvmdError,
    TransportError,
    WaitTimeoutError,
)
from svmd._loading import load

__all__ = [
    "APIError",
    "Client",
    "JobError",
    "ProblemError",
    "SvmdError",
    "TransportError",
    "WaitTimeoutError",
    "load",
    "results",
]
