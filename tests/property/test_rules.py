"""The fixed set of cases that CI runs."""

import os

import pytest

from .campaign import Campaign, batches
from .generators import all_generators
from .tool import rule_classes

GENERATORS = all_generators()


@pytest.fixture(scope="module")
def campaign():
    campaign = Campaign()
    campaign.run(batches(GENERATORS.values(), seed=0), jobs=min(os.cpu_count() or 1, 8))
    return campaign


def test_every_rule_has_a_generator_and_every_generator_real_rules():
    assert {rule for generator in GENERATORS.values() for rule in generator.rules} == set(rule_classes())


@pytest.mark.parametrize("name", GENERATORS)
def test_properties_hold(campaign, name):
    if complaints := campaign.complaints(GENERATORS[name]):
        pytest.fail("\n\n".join(complaints), pytrace=False)
