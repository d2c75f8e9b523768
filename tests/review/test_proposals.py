from proxywatch.proposals.proposal import Proposal
from proxywatch.review.proposals import by_priority, most_important


def proposal(target, confidence, clients=1, downloaded=0):
    return Proposal(target, confidence, None, [], clients, 0, 0, downloaded, target, None, "", [], [], False, None)


def targets(groups):
    return [[one.target for one in group] for group in groups]


def test_a_site_that_spreads_makes_the_cut_and_the_most_certain_still_comes_first():
    pending = [proposal("sure.example", 0.99), proposal("next.example", 0.98), proposal("spreads.example", 0.7, 40)]
    assert targets(by_priority(pending))[0] == ["spreads.example"]
    assert targets(most_important(pending, 2)) == [["sure.example"], ["spreads.example"]]


def test_bytes_decide_between_equals():
    pending = [proposal("small.example", 0.9), proposal("large.example", 0.9, downloaded=10**9)]
    assert targets(most_important(pending, 1)) == [["large.example"]]
