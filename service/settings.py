"""Everything an operator can set, the core's limits included. A field's variable is SVMD_<NAME>."""

import base64
from typing import Literal, Self

from pydantic import AnyHttpUrl, Field, PositiveFloat, PositiveInt, ValidationInfo, field_validator
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, SettingsConfigDict

from svmd_core.limits import GIB, Limits

_MAKING_A_SECRET = "make one with `echo whsec_$(openssl rand -base64 32)`"


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="SVMD_", frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    root_path: str = Field(default="", pattern=r"^(/[A-Za-z0-9_~-][A-Za-z0-9_.~-]*)*$")
    database_url: str = Field(default="sqlite:///svmd.db", repr=False)
    workers: int = Field(default=2, ge=0)
    http_workers: PositiveInt = 1
    demo: bool = False
    require_promotion: bool = False

    admin_key: str = Field(default="", repr=False, pattern=r"^[!-~]*$")
    no_auth: bool = False
    console_session_hours: float = Field(default=12.0, gt=0, le=24 * 365)

    webhook_url: str = Field(default="", repr=False)
    webhook_secret: str = Field(default="", repr=False)

    log_format: Literal["json", "text"] | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    max_queued_jobs: PositiveInt = 10_000
    max_read_memory_bytes: PositiveInt = 8 * GIB
    model_cache_bytes: PositiveInt = GIB
    max_in_flight_bytes: PositiveInt = GIB
    stall_seconds: PositiveFloat = 30.0
    idle_process_seconds: float = Field(default=300.0, ge=0)
    outage_seconds: float = Field(default=300.0, ge=0)

    job_max_seconds: PositiveFloat = 7 * 86_400.0
    job_max_memory_bytes: PositiveInt = 16 * GIB
    job_retention_days: float | None = Field(default=None, gt=0, le=36_500)
    job_max_attempts: PositiveInt = 3
    job_stale_seconds: PositiveFloat = 15.0
    job_turn_seconds: float = Field(default=30.0, ge=0)
    search_share_seconds: float = Field(default=2.0, ge=0)
    background_niceness: int = Field(default=10, ge=0, le=19)

    def within(self, memory: int, *, runs_jobs: bool) -> Self:
        """With the default memory limits lowered to fit into so many bytes.

        A process that runs no jobs knows nothing of the workers' memory, so it keeps their limit.
        """
        most = {"max_read_memory_bytes": memory // 2}
        for of_each_api_process in ("max_in_flight_bytes", "model_cache_bytes"):
            most[of_each_api_process] = memory // 4 // self.http_workers
        if runs_jobs:
            most["job_max_memory_bytes"] = memory * 4 // 5
        unset = most.keys() - self.model_fields_set
        return self.model_copy(update={key: min(most[key], getattr(self, key)) for key in unset})

    @field_validator("database_url")
    @classmethod
    def _full_scheme(cls, url: str) -> str:
        """Hosting services hand out postgres://, which SQLAlchemy does not know."""
        return url.replace("postgres:", "postgresql:", 1) if url.startswith("postgres:") else url

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, port: object) -> object:
        """Kubernetes sets SVMD_PORT=tcp://ADDRESS:PORT in each pod beside a Service named svmd."""
        if isinstance(port, str) and port.startswith("tcp://"):
            raise PydanticUseDefault
        return port

    @field_validator("root_path", mode="before")
    @classmethod
    def _one_leading_slash(cls, path: str) -> str:
        return f"/{path.strip('/')}".rstrip("/")

    @field_validator("webhook_url")
    @classmethod
    def _an_http_url(cls, url: str) -> str:
        return url and str(AnyHttpUrl(url))

    @field_validator("webhook_secret")
    @classmethod
    def _signs_the_webhook(cls, secret: str, given: ValidationInfo) -> str:
        if not webhook_keys(secret) and given.data.get("webhook_url"):
            raise ValueError(f"a webhook needs a secret; {_MAKING_A_SECRET}")
        return secret


def webhook_keys(secrets: str) -> list[bytes]:
    """Several secrets, with spaces between them, all sign while a receiver changes over."""
    encoded = [secret.removeprefix("whsec_").rstrip("=") for secret in secrets.split()]
    try:
        keys = [base64.b64decode(text + "=" * (-len(text) % 4), validate=True) for text in encoded]
    except ValueError:
        keys = [b""]
    if not all(keys):
        raise ValueError(f"the secret is not base64; {_MAKING_A_SECRET}")
    return keys
