"""What `auto` made of a request, as it is reported."""

from pydantic import Field, JsonValue

from svmd_core.schemas import Omitted, Reply


class Choice(Reply):
    field: str = Field(description="Its path in the request, such as `learner.kernel.gamma`.")
    value: JsonValue
    reason: str


class Settlement(Reply):
    choices: Omitted[list[Choice]] = Field(
        default=None, description="With `auto`: what the request left open, and how it was settled."
    )
    spec: Omitted[dict[str, JsonValue]] = Field(
        default=None, description="With `auto`: a body without it that gives the same result."
    )
