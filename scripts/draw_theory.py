"""Draw the pictures of docs/theory.md from a running server's replies.

    python scripts/draw_theory.py http://127.0.0.1:8000

It needs matplotlib and, if keys are on, one of scope admin in SVMD_KEY. It deletes what it stores.
"""

import os
import sys
import uuid
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

DOCS = Path(__file__).parents[1] / "docs"
BLUE, ORANGE = "#0072b2", "#e69f00"
GRID = np.meshgrid(np.linspace(-1.8, 2.8, 90), np.linspace(-1.3, 1.8, 70))


def moons() -> tuple[Any, Any]:
    """Two noisy half circles, with the labels of the first three rows flipped."""
    rng = np.random.default_rng(3)
    y, angle = np.arange(160) % 2, rng.uniform(0, np.pi, 160)
    arc = np.column_stack((np.cos(angle), np.sin(angle)))
    x = np.where(y[:, None], [1, 0.5] - arc, arc) + rng.normal(0, 0.13, (160, 2))
    y[:3] ^= 1
    return x, y


class Sketchbook:
    def __init__(self, client: httpx.Client) -> None:
        self.client, self.model = client, f"picture-{uuid.uuid4().hex[:8]}"
        self.x, self.y = moons()
        rows = [
            [*point, label] for point, label in zip(self.x.tolist(), self.y.tolist(), strict=True)
        ]
        table = {"columns": ["a", "b", "y"], "rows": rows}
        self.dataset = self.call("POST", "/datasets", table)["id"]

    def call(self, method: str, path: str, body: Any = None) -> Any:
        response = self.client.request(method, path, json=body).raise_for_status()
        return response.content and response.json()

    def train(self, panel: Any, learner: dict[str, Any], levels: list[float]) -> tuple[Any, Any]:
        """Draw the rows and the decision's contours. Returns the parameters and the diagnostics."""
        spec = {"dataset": self.dataset, "model": self.model, "target": "y", "learner": learner}
        self.call("POST", "/jobs?wait=60", spec | {"preprocess": {"scale": "none"}})
        rows = np.column_stack([axis.ravel() for axis in GRID]).tolist()
        request = {"model": self.model, "rows": rows, "outputs": ["decision"]}
        f = np.reshape(self.call("POST", "/predict", request)["decision"], GRID[0].shape)
        styles = ["dashed" if level else "solid" for level in levels]
        panel.contour(*GRID, f, levels, colors="black", linewidths=0.8, linestyles=styles)
        panel.scatter(*self.x.T, 9, np.where(self.y, BLUE, ORANGE))
        panel.set(xticks=[], yticks=[], aspect="equal")
        latest = f"/models/{self.model}/versions/latest"
        return self.call("GET", f"{latest}/parameters"), self.call("GET", f"{latest}/diagnostics")

    def margins(self, panels: Any) -> None:
        for panel, cost in zip(panels, (0.3, 3, 3000), strict=True):
            learner = {"C": cost, "kernel": {"gamma": 2}}
            parameters, diagnostics = self.train(panel, learner, [-1, 0, 1])
            [machine] = diagnostics["machines"]
            worst = [slack["row"] for slack in machine["largest_slacks"][:3]]
            support = self.x[parameters["support_rows"]]
            panel.scatter(*support.T, 26, "none", edgecolors="#777777", linewidths=0.6)
            panel.scatter(*self.x[worst].T, 90, "none", marker="s", edgecolors="#cc0000")
            panel.set_title(
                f"C = {cost}: margin {machine['margin']:.2g}, h = {machine['vc_dimension']}\n"
                f"risk {machine['empirical_risk']:.1%}, LOO bound {machine['loo_bound']:.0%}",
                fontsize=10,
            )

    def networks(self, panels: Any) -> None:
        variants = {
            "k-means": {},
            "k-means, normalised": {"normalized": True},
            "centres and widths learnt": {"learn_centers": True, "learn_widths": True, "steps": 10},
        }
        for panel, (title, options) in zip(panels, variants.items(), strict=True):
            learner = {"type": "rbf_network", "n_centers": 6, "sigma": 0.5} | options
            parameters, diagnostics = self.train(panel, learner, [0])
            panel.autoscale(False)
            centers, sigmas = parameters["support_vectors"], parameters["basis"]["sigmas"]
            for center, sigma in zip(centers, sigmas, strict=True):
                panel.add_patch(Circle(center, sigma, fill=False, color="#bbbbbb"))
                panel.plot(*center, "k+")
            risk = diagnostics["machines"][0]["empirical_risk"]
            panel.set_title(f"{title}: risk {risk:.1%}", fontsize=10)


def main(url: str) -> None:
    headers = {"Authorization": f"Bearer {key}"} if (key := os.environ.get("SVMD_KEY")) else {}
    with httpx.Client(base_url=url, headers=headers, timeout=90) as client:
        book = Sketchbook(client)
        for draw in (book.margins, book.networks):
            figure = Figure(figsize=(9, 2.6), layout="constrained")
            draw(figure.subplots(1, 3))
            figure.savefig(
                DOCS / f"theory-{draw.__name__}.png", dpi=130, metadata={"Software": None}
            )
        book.call("DELETE", f"/models/{book.model}")
        book.call("DELETE", f"/datasets/{book.dataset}")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "http://127.0.0.1:8000")
