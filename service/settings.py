"""Everything an operator can set. Each field is also the variable SVMD_<NAME>."""

from pydantic import Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

MIB = 2**20


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SVMD_", frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    database_url: str = "sqlite:///svmd.db"
    workers: int = Field(default=2, ge=0)
    demo: bool = False

    max_body_bytes: PositiveInt = 256 * MIB
    max_json_depth: PositiveInt = 32
    max_rows: PositiveInt = 50_000_000
    max_columns: PositiveInt = 20_000
    max_dense_cells: PositiveInt = 250_000_000
    max_classes: PositiveInt = 256
    max_one_hot_width: PositiveInt = 100_000
    max_grid_size: PositiveInt = 2000
    max_predict_rows: PositiveInt = 100_000
    model_cache_bytes: PositiveInt = 1024 * MIB

    job_max_attempts: PositiveInt = 3
    job_stale_seconds: PositiveFloat = 15.0
    search_share_seconds: float = Field(default=2.0, ge=0)
