"""A released version of a bundled suite never changes, as cards rest on it."""

import pytest

from callproof._data.bundle import bundled_sources, released_sources
from callproof._data.source import read_manifest
from callproof._data.suites import open_suite

# `scripts/freeze_suite.py` prints the digest of a new one.
DIGESTS = {
    "calls@1.0.0": "519454f0928bc31698502349a3f29f089988e4807dc2f83674ba9ca28ebc7385",
    "doctor@1.0.0": "8fdc8b8e53441118ad5e1db52afd3a51ff386a461f4376187e84a6c9bc1a2ebc",
    "gate@1.0.0": "e6fae1b299e74e5aea9ead728ab9483175ae1fde397b3e35d9352e47698d5699",
    "horizon@1.0.0": "5b2898328d0ec182175f44dfc3d3cdf59922cf2865b10b3baa0cad8238e66423",
    "scenarios@1.0.0": "254bfdcba2c6da20e9cb02fb41900e3c36fd2814362f89c1954d9359d5fb6150",
    "scenarios@2.0.0": "586f8abda0580c2c240fefde1763f16dbc8446b59e544e145662a3776b02cf88",
    "tasks@1.0.0": "2eea4684f24d9aacca3184e31b667d3454ec549e17766389ef8a6b54ae7fb3cb",
}


def digest_of(name):
    suite = open_suite(name)
    return suite.pin.of(suite.cases).digest.removeprefix("sha256:")


def test_each_released_suite_is_listed_here():
    assert {name for name in released_sources() if "calibration" not in name} == set(DIGESTS)


@pytest.mark.parametrize("release", DIGESTS)
def test_a_version_means_one_set_of_cases(release):
    name, _, version = release.partition("@")
    assert digest_of(release) == DIGESTS[release]
    if read_manifest(bundled_sources()[name]).version == version:
        assert digest_of(name) == DIGESTS[release], f"{name} was edited: raise its version"
