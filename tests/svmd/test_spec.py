"""Each option of `train` and `crossval` arrives in the version that the server stores."""

import pytest
import typer

from svmd.cli.spec import SpecOptions

RBF = {"type": "rbf", "gamma": 0.125}
NETWORK = {
    "task": "classification",
    "n_centers": 9,
    "centers": "som",
    "sigma": 2,
    "normalized": True,
    "fit": "delta_rule",
    "epochs": 3,
    "learning_rate": 0.5,
}
DESCENT = {"n_centers": 4, "ridge": 0, "learn_centers": True, "learn_widths": True, "steps": 2}


@pytest.mark.parametrize(
    ("options", "stored"),
    [
        (
            {"target": "species", "cost": 3, "multiclass": "ovr", "class_weight": ["balanced"]},
            {"type": "c_svc", "C": 3, "multiclass": "ovr", "class_weight": "balanced"},
        ),
        (
            {"target": "species", "learner": "nu_svc", "nu": 0.2, "sigma": 2},
            {"type": "nu_svc", "nu": 0.2, "kernel": RBF},
        ),
        (
            {"target": "species", "learner": "hard_margin", "gamma": "0.125", "tol": 0.01},
            {"type": "hard_margin", "kernel": RBF, "tol": 0.01},
        ),
        (
            {"target": "body_mass_g", "epsilon": 0, "kernel": "linear"},
            {"type": "epsilon_svr", "epsilon": 0, "kernel": {"type": "linear"}},
        ),
        (
            {
                "target": "body_mass_g",
                "learner": "nu_svr",
                "gamma": "scale",
                "cost": 2,
                "cells": "200",
            },
            {"type": "nu_svr", "C": 2, "cells": {"max_rows": 200}},
        ),
        (
            {"learner": "one_class", "kernel": "poly", "gamma": "1", "degree": 2, "coef0": 0},
            {"type": "one_class", "kernel": {"type": "poly", "gamma": 1, "degree": 2, "coef0": 0}},
        ),
        (NETWORK | {"target": "species", "learner": "rbf_network"}, NETWORK),
        (DESCENT | {"target": "body_mass_g", "learner": "rbf_network"}, DESCENT),
    ],
    ids=lambda value: value.get("type", ""),
)
def test_every_learner_is_within_reach(client, penguins, name, options, stored):
    version = client.train(penguins, model=name, **SpecOptions(**options).fields())
    assert {field: version.learner[field] for field in stored} == stored


def test_names_may_hold_commas_and_equals_signs():
    fields = SpecOptions(exclude=['a,"b, c"', "d"], class_weight=["<=50K=2,>50K=3"]).fields()
    assert fields["exclude"] == ["a", "b, c", "d"]
    assert fields["learner"] == {"class_weight": {"<=50K": 2, ">50K": 3}}


@pytest.mark.parametrize(
    "options",
    [{"gamma": "wide"}, {"class_weight": ["yes"]}, {"encode": ["a"]}, {"encode": ["a={b}"]}],
)
def test_unreadable_values_are_usage_errors(options):
    with pytest.raises(typer.BadParameter):
        SpecOptions(**options).fields()


def test_preprocessing_is_within_reach(client, penguins, name):
    options = SpecOptions(
        target="species",
        encode=["body_mass_g=log", 'year={"type": "one_hot"}'],
        select=6,
        select_method="rfe",
        whiten=True,
        grid=["pca.components=3", "scale=l2"],
    )
    version = client.train(penguins, model=name, **options.fields())
    assert version.preprocess == {
        "encode": {"body_mass_g": {"type": "log"}, "year": {"type": "one_hot"}},
        "scale": "l2",
        "scale_target": False,
        "select": {"k": 6, "method": "rfe"},
        "pca": {"components": 3, "whiten": True},
    }
    assert len(version.selected) == 6


def test_an_encoded_column_may_hold_commas_and_equals_signs():
    fields = SpecOptions(encode=["a=b, c=log", 'd=e={"type": "f=g"}'], pca=2).fields()
    encode = {"a=b, c": "log", "d=e": {"type": "f=g"}}
    assert fields["preprocess"] == {"encode": encode, "pca": {"components": 2}}
