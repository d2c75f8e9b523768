"""Random writes, rotations and restarts, against a plain list of the lines written."""

import shutil
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.support.lines import HEADER, append, compress, tmg
from tests.support.tailer import Tailer


class Rotation(RuleBasedStateMachine):
    @initialize(chunk_bytes=st.sampled_from([400, 3000, 1 << 20]))
    def start(self, chunk_bytes):
        self.folder = Path(tempfile.mkdtemp())
        self.log = self.writing_to = self.folder / "access.log"
        self.tail = Tailer(self.folder / "access.log*", chunk_bytes=chunk_bytes)
        self.written = []
        self.begun = self.rotations = 0
        self.unfinished = None
        self.possible_losses = {"unfinished_line"}
        append(self.log, HEADER)

    def _line(self):
        self.begun += 1
        return f"h{self.begun}.example", tmg(self.begun, f"h{self.begun}.example")

    def _rotated_name(self):
        self.rotations += 1
        return self.folder / f"access.log.{self.rotations}"

    def _closed(self):
        return sorted(path for path in self.folder.glob("access.log.*") if path != self.writing_to)

    @rule(lines=st.sampled_from([0, 1, 2, 25]))
    def write(self, lines):
        for host, text in [*filter(None, [self.unfinished]), *(self._line() for _ in range(lines))]:
            append(self.writing_to, text)
            self.written.append(host)
        self.unfinished = None

    @precondition(lambda self: not self.unfinished)
    @rule(length=st.integers(1, 110))
    def write_half_a_line(self, length):
        host, text = self._line()
        append(self.writing_to, text[:length])
        self.unfinished = host, text[length:]

    @precondition(lambda self: self.writing_to == self.log)
    @rule()
    def rename(self):
        self.writing_to = self.log.rename(self._rotated_name())

    @precondition(lambda self: self.writing_to != self.log)
    @rule()
    def reopen(self):
        self.writing_to, self.unfinished = self.log, None
        append(self.log, HEADER)

    @precondition(lambda self: self.writing_to == self.log)
    @rule(look_between=st.booleans())
    def copytruncate(self, look_between):
        shutil.copy(self.log, self._rotated_name())
        if look_between:
            self.tail.step()
        self.log.write_text(HEADER)
        self.unfinished = None

    @precondition(lambda self: any(path.suffix != ".gz" for path in self._closed()))
    @rule()
    def gzip(self):
        compress(next(path for path in self._closed() if path.suffix != ".gz"))

    @precondition(lambda self: self._closed())
    @rule()
    def delete_once_read(self):
        self.catch_up()
        self._closed()[0].unlink()
        # After a restart there is no knowing that it got no more lines.
        self.possible_losses.add("truncated")

    @rule(seconds=st.sampled_from([0, 10]))
    def take_one_batch(self, seconds):
        self.tail.now += seconds
        self.tail.step()

    @rule()
    def restart(self):
        self.tail.restart()

    @rule()
    def catch_up(self):
        self.tail.read()
        assert self.tail.hosts == self.written

    @invariant()
    def nothing_is_repeated_or_garbled(self):
        assert len(set(self.tail.hosts)) == len(self.tail.hosts)
        assert set(self.tail.hosts) <= set(self.written)
        assert self.tail.rejected == 0

    def teardown(self):
        if hasattr(self, "tail"):
            try:
                self.catch_up()
                assert set(self.tail.losses) <= self.possible_losses
            finally:
                self.tail.stop()
                shutil.rmtree(self.folder)


TestRotation = Rotation.TestCase
TestRotation.settings = settings(
    max_examples=40, stateful_step_count=30, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
