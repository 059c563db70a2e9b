from service.web.requests import new_router

router = new_router("theory")
