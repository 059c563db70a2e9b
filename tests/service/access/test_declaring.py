import pytest

from service.access.routing import needs, new_router


def test_a_route_cannot_be_added_without_declaring_its_scope():
    router = new_router("test")
    with pytest.raises(TypeError, match="declares no scope"):
        router.get("/health/secrets")(lambda: None)
    router.get("/health/secrets")(needs("admin")(lambda: None))
    assert [route.needs for route in router.routes] == ["admin"]
