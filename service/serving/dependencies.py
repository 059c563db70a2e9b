"""The mirror and the cache, as endpoints ask for them."""

from typing import Annotated, TypeAlias

from service.serving.cache import ModelCache
from service.serving.mirror import Mirror
from service.web.dependencies import inject

AppMirror: TypeAlias = Annotated[Mirror, inject(Mirror)]


AppCache: TypeAlias = Annotated[ModelCache, inject(ModelCache)]
