import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from medcls.prompts import packing
from medcls.prompts.packing import Grid, Prompt, by_length, pack, run_batches
from medcls.prompts.windows import sentence_windows, share_room

seeded = settings(derandomize=True, deadline=None)


@st.composite
def prompts(draw):
    tokens = draw(st.lists(st.integers(0, 99), min_size=1, max_size=20))
    slots = sorted(draw(st.sets(st.integers(0, len(tokens) - 1), min_size=1)))
    return Prompt(np.array(tokens), np.array(slots), np.array(slots))


@seeded
@given(st.lists(prompts(), min_size=1, max_size=6))
def test_packing_keeps_every_token_position_and_slot(group):
    batch = pack(group)
    grid = Grid.of(batch.starts)
    assert np.array_equal(grid.tokens.ravel()[grid.cells], np.arange(len(batch.tokens)))
    for row, prompt in enumerate(group):
        seen = grid.tokens[row][grid.mask[row, 0, 0] == 0]
        assert batch.tokens[seen].tolist() == prompt.tokens.tolist()
        assert batch.positions[seen].tolist() == list(range(len(prompt.tokens)))
        assert np.array_equal(
            batch.slots[batch.slot_starts[row] : batch.slot_starts[row + 1]], seen[prompt.slots]
        )


@seeded
@given(st.lists(prompts(), max_size=12), st.integers(1, 60))
def test_groups_hold_each_prompt_once_within_the_budget(group, budget):
    groups = list(by_length(group, budget))
    assert sorted(index for indices in groups for index in indices) == list(range(len(group)))
    for indices in groups:
        assert len(indices) == 1 or len(indices) * max(len(group[i].tokens) for i in indices) <= budget


def test_batches_number_their_slots_through_all_the_prompts(monkeypatch):
    monkeypatch.setattr(packing, "PROMPTS_AT_ONCE", 3)
    runs = np.split(np.arange(20), [5, 6, 9, 11, 15, 16])  # each token is a slot, and holds its own number
    group = [Prompt(run, np.arange(len(run)), run) for run in runs]
    found = list(run_batches(group, lambda batch: batch.tokens[batch.slots].tolist(), 8))
    assert all(slots == tokens for slots, tokens in found)
    assert sorted(slot for slots, _ in found for slot in slots) == list(range(20))


@seeded
@given(st.lists(st.integers(1, 30), max_size=40))
def test_windows_cover_every_segment_within_the_budget(costs):
    spans = list(sentence_windows(costs, 30))
    assert {index for span in spans for index in range(*span)} == set(range(len(costs)))
    assert all(0 < sum(costs[first:stop]) <= 30 for first, stop in spans)
    assert len(spans) == 1 or not 0 < sum(costs) <= 30


def test_windows_overlap():
    assert list(sentence_windows([10] * 10, 60)) == [(0, 6), (4, 10)]


@seeded
@given(st.lists(st.integers(0, 50), max_size=4), st.integers(0, 100))
def test_room_is_used_up_before_any_context_is_cut(wanted, room):
    shares = share_room(wanted, room)
    assert sum(shares) == min(room, sum(wanted))
    assert all(0 <= share <= want for share, want in zip(shares, wanted, strict=True))
