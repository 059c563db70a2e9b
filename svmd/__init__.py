"""The Python client of svmd, a REST service for support vector machines."""

from svmd import results
from svmd._client import Client
from svmd._errors import APIError, JobError, SvmdError, TransportError, WaitTimeoutError

__all__ = [
    "APIError",
    "Client",
    "JobError",
    "SvmdError",
    "TransportError",
    "WaitTimeoutError",
    "results",
]
