import zlib

import numpy as np
import pytest

from proxywatch.models.network.dotless import Descent, descend, encode_dotless, single_input
from proxywatch.models.network.inputs import encode_names, encode_prefixes, spelling
from proxywatch.models.network.network import sigmoid


@pytest.mark.parametrize(
    ("host", "as_site", "as_host"),
    [
        ("www.example.com", "example.com", "example.com"),
        ("www.cdn.example.co.uk", "example.co.uk", "cdn.example.co.uk"),
        ("a.b.github.io", "b.github.io", "a.b.github.io"),
        ("wpad", "wpad", "wpad"),
    ],
)
def test_network_reads_the_site_or_the_host_but_never_www(host, as_site, as_host):
    assert (spelling(host, subdomains=False)[0], spelling(host, subdomains=True)[0]) == (as_site, as_host)


def test_inputs_are_those_that_saved_models_were_trained_on():
    """If this must change, so must the model format."""
    encoded = encode_names(["a.mp3-fine7.co.uk", "wpad"], True), encode_prefixes(["203.0.113.60", "2001:db8::1"])
    assert [zlib.crc32(inputs.active.astype("<i4").tobytes()) for inputs in encoded] == [2642334917, 1401871173]


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ("203.0.113.60", "203.0.113.61", 6),
        ("203.0.113.60", "203.0.7.60", 3),
        ("2001:db8:1::1", "2001:db8:2::1", 4),
        ("32.1.13.184", "2001:db8::", 0),
    ],
)
def test_addresses_share_an_input_for_each_network_that_holds_both(first, second, shared):
    active = encode_prefixes([first, second]).active
    assert (active[:, 0] == active[:, 1]).sum() == shared


def test_dotless_address_is_its_digits_over_the_greatest_such_number():
    assert encode_dotless(["216.239.63.83", "255.255.255.255"]).strength == pytest.approx(
        [2162396383 / 255255255255, 1]
    )


@pytest.mark.parametrize("hidden", [2, 5, 10])
def test_published_network_learns_to_tell_small_inputs_from_large(hidden):
    inputs, wanted = single_input(np.array([0.01, 0.08, 0.2, 0.6, 0.8, 0.82])), np.array([1, 1, 1, 0, 0, 0])
    network = descend(inputs, wanted, Descent(hidden, 400, 0.5, 0.9), np.random.default_rng(0), lambda share: None)
    assert not network.direct
    assert sigmoid(network.forward(inputs).logits[:, 0]) == pytest.approx(wanted, abs=0.1)
