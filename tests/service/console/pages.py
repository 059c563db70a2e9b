"""Reading the console's pages without a browser."""

import re
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import numpy as np

from tests.service.api import path_of


class Page(HTMLParser):
    """A reply's elements, as (tag, attributes), and its text with single spaces."""

    def __init__(self, response, status=200):
        assert response.headers.get("content-type", "").startswith("text/html"), response
        assert "default-src 'none'" in response.headers["content-security-policy"]
        super().__init__()
        self.url, self.elements, self.pieces = response.url, [], []
        self.forms, self._control = [], None
        self.feed(response.text)
        self.text = " ".join("".join(self.pieces).split())
        assert response.status_code == status, self.text

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, attributes := dict(attrs)))
        name = attributes.get("name")
        if tag == "form":
            self.forms.append((attributes.get("action", ""), {}))
        elif tag in ("select", "textarea"):
            self._control = tag, name
        elif tag == "option":
            fields, own = self.forms[-1][1], self._control[1]
            if "selected" in attributes or own not in fields:
                fields[own] = attributes["value"]
        elif tag == "input" and attributes.get("type") == "checkbox":
            if "checked" in attributes:
                self.forms[-1][1][name] = attributes.get("value", "on")
        elif tag == "input" and attributes.get("type") != "file":
            self.forms[-1][1][name] = attributes.get("value")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._control = None
        elif tag in ("td", "th", "dt", "dd"):
            self.pieces.append(" ")

    def handle_data(self, data):
        self.pieces.append(data)
        if self._control and self._control[0] == "textarea":
            self.forms[-1][1][self._control[1]] = data

    def form(self, ending=""):
        """What a browser would send from the last form whose address ends so."""
        return [fields for action, fields in self.forms if action.endswith(ending)][-1]

    @property
    def links(self):
        return [link["href"] for link in self.all("a")]

    def step(self, rel):
        """The address of the "next" or "prev" page, if there is one."""
        found = [link["href"] for link in self.all("a") if link.get("rel") == rel]
        return self.url.join(found[0]) if found else None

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


def upload(api, name, content, **options):
    """Through the console's form. Returns the address of the dataset's page."""
    return moved_to(api.post("/console/upload", data=options, files={"file": (name, content)}))


def job_of(api, response):
    """The job that a form has started, once it has ended."""
    return api.job(re.search(r"job_\w+", moved_to(response))[0], wait=100)


def at_once(send):
    """The replies to both clicks of a double click."""
    with ThreadPoolExecutor(2) as pool:
        return [each.result() for each in [pool.submit(send), pool.submit(send)]]


def clouds(n_rows=60, n_classes=2, width=2):
    """Overlapping clouds of rows, and their classes."""
    y = np.arange(n_rows) % n_classes
    x = np.random.default_rng(0).normal(size=(n_rows, width))
    x[:, 0] += 2.5 * y
    return x.round(3), y
