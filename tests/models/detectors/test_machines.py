import numpy as np
import pytest

from proxywatch.models.detectors.machines import SIGNS, MachineDetectors
from proxywatch.models.model import Model
from tests.alerts.behaviour.test_watch import beat, findings, in_order, plain_names
from tests.support.days import ordinary_days
from tests.support.lines import HEADER

BEAT, SPRAY = [2, 0, 0, 0, 0, 0], [0, 2, 0, 0, 0, 0]


@pytest.mark.parametrize(("beating", "is_flagged"), [(0, True), (5, True), (30, False)])
def test_what_many_machines_do_is_self_and_what_a_few_do_is_not(beating, is_flagged):
    rng = np.random.default_rng(0)
    summaries, machines = rng.uniform(0, 0.5, (3000, len(SIGNS))) * (rng.random((3000, 1)) < 0.1), np.arange(3000) % 100
    summaries[machines < beating, 0] = rng.uniform(1, 3, 30 * beating)
    detectors = MachineDetectors.train(summaries, machines, many=10, seed=0)
    assert (detectors.flags(BEAT), detectors.flags(SPRAY)) == (is_flagged, True)


def test_too_few_summaries_leave_the_built_in_bounds():
    assert MachineDetectors.train(np.zeros((50, len(SIGNS))), np.arange(50), many=10, seed=0) is None


def test_site_whose_machines_each_beat_to_a_service_of_their_own_learns_that(school):
    beats = [beat([host], client=f"10.0.5.{n}", span=6 * 3600) for n, host in enumerate(plain_names(25))]
    (log := school.folder / "past.w3c").write_text(HEADER + "".join(in_order(ordinary_days(1), *beats)))
    school.command("train", log, check=True)
    assert Model.load(school.config.model_path).machines
    school.replay(beat(span=6 * 3600))
    assert findings(school) == []
