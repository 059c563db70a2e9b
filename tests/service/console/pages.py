"""Reading the console's pages without a browser."""

from html.parser import HTMLParser

import numpy as np

from tests.service.api import path_of


class Page(HTMLParser):
    """A reply's elements, as (tag, attributes), and its text with single spaces."""

    def __init__(self, response, status=200):
        assert response.status_code == status, response.text
        assert response.headers["content-type"].startswith("text/html")
        assert "default-src 'none'" in response.headers["content-security-policy"]
        super().__init__()
        self.elements, self.pieces = [], []
        self.feed(response.text)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.pieces.append(data)

    def all(self, tag, class_=None):
        return [
            attributes
            for name, attributes in self.elements
            if name == tag and class_ in (None, *attributes.get("class", "").split())
        ]

    @property
    def curl(self):
        return next(piece for piece in self.pieces if piece.startswith("curl "))

    @property
    def values(self):
        """Of the inputs, by name."""
        return {field["name"]: field.get("value") for field in self.all("input")}


def page_of(version):
    return f"/console{path_of(version)}"


def moved_to(response):
    assert response.status_code == 303, response.text
    return response.headers["location"]


def clouds(n_rows=60, n_classes=2, width=2):
    """Overlapping clouds of rows, and their classes."""
    y = np.arange(n_rows) % n_classes
    x = np.random.default_rng(0).normal(size=(n_rows, width))
    x[:, 0] += 2.5 * y
    return x.round(3), y
