"""The class's room: who may know what, and what becomes of the votes."""

import csv
import io
import json
from dataclasses import replace

import pytest

from bpca.data.lessons import Lesson, Step
from bpca.draw.tables import csv_bytes
from bpca.ui import room as rooms
from bpca.ui.room import Place, Room, Seat

STEPS = [
    Step("home", {}, "=Which?", ["Max", "-1", "Neither"], "Neither", "A secret."),
    Step("home", {}, "And now?", ["Yes", "No"], None, "Discuss."),
]
LESSON = Lesson("Stripes", "", STEPS, "")
FIRST, SECOND = Place("stripes", LESSON, 1), Place("stripes", LESSON, 2)
ANA, BEN, TEACHER = Seat("ana", False), Seat("ben", False), Seat("teacher", True)


@pytest.fixture
def room():
    opened = Room()
    opened.start(FIRST)
    return opened


def vote(room, seat, choice):
    room.vote(seat, room.poll().id, choice)


def reveal(room):
    room.reveal(room.poll().id)
    return room.view(ANA)


def test_a_browser_has_one_vote_which_it_can_change_until_the_reveal(room):
    for seat, choice in [(ANA, 0), (BEN, 2), (Seat("ana", False), 1), (TEACHER, 0)]:
        vote(room, seat, choice)
    assert [room.view(seat)["mine"] for seat in (ANA, BEN)] == [1, 2]
    assert room.view(TEACHER)["voted"] == 2
    assert reveal(room)["tally"] == [0, 1, 1]
    vote(room, ANA, 2)
    assert room.view(ANA)["tally"] == [0, 1, 1]


def test_nobody_gets_the_tally_or_the_answer_before_the_reveal(room):
    vote(room, BEN, 2)
    for seat in (ANA, TEACHER):
        sent = json.dumps(room.view(seat))
        assert "tally" not in sent and "secret" not in sent and sent.count("Neither") == 1
    assert not {"voted", "connected"} & room.view(ANA).keys()
    assert (reveal(room)["answer"], room.view(BEN)["reveal"]) == ("Neither", "A secret.")


@pytest.mark.parametrize("choice", [-1, 3, True, 1.0, "1", None, [0]])
def test_what_is_no_choice_is_no_vote(room, choice):
    vote(room, ANA, choice)
    assert room.view(TEACHER)["voted"] == 0


def test_a_late_vote_or_reveal_does_not_reach_the_next_question(room):
    old = room.poll().id
    room.show(SECOND)
    room.vote(ANA, old, 0)
    room.reveal(old)
    assert (room.view(TEACHER)["voted"], room.view(TEACHER)["revealed"]) == (0, False)


def test_going_back_finds_a_step_as_it_was_and_another_run_starts_afresh(room):
    vote(room, ANA, 0)
    before = reveal(room)
    room.show(SECOND)
    room.show(FIRST)
    assert room.view(ANA) == before
    room.end()
    assert room.view(ANA) == {}
    room.show(FIRST)
    assert (room.view(ANA)["mine"], room.view(ANA)["revealed"]) == (None, False)


def test_asking_again_keeps_the_phones_on_their_page_and_both_tallies(room):
    vote(room, ANA, 0)
    before = reveal(room)
    room.ask_again(before["poll"])
    assert room.view(ANA)["stop"] == before["stop"] and "answer" not in room.view(ANA)
    vote(room, ANA, 2)
    room.show(SECOND)
    room.show(FIRST)
    assert room.view(ANA)["mine"] == 2
    assert [row["votes"] for row in room.rows()] == [1, 0, 0, 0, 0, 1]


def test_an_edited_question_gets_new_votes(room):
    vote(room, ANA, 2)
    edited = replace(LESSON, steps=[replace(STEPS[0], choices=["Max", "Neither"])])
    room.show(Place("stripes", edited, 1))
    assert reveal(room)["tally"] == [0, 0]


def test_the_file_has_every_runs_counts_as_text_and_no_voter(room):
    vote(room, ANA, 1)
    vote(room, BEN, 1)
    room.show(SECOND)
    room.start(SECOND)
    vote(room, ANA, 0)
    header, *rows = csv.reader(io.StringIO(csv_bytes(room.rows()).decode("utf-8-sig")))
    assert header == ["run", "asked", "lesson", "step", "question", "choice", "votes", "correct"]
    assert [[run, *rest] for run, _, *rest in rows] == [
        ["1", "Stripes", "1", "'=Which?", "Max", "0", "0"],
        ["1", "Stripes", "1", "'=Which?", "'-1", "2", "0"],
        ["1", "Stripes", "1", "'=Which?", "Neither", "0", "1"],
        ["2", "Stripes", "2", "And now?", "Yes", "1", ""],
        ["2", "Stripes", "2", "And now?", "No", "0", ""],
    ]


def test_voters_and_questions_are_bounded(room):
    for number in range(rooms.MOST_VOTERS + 5):
        vote(room, Seat(str(number), False), 0)
    vote(room, Seat("0", False), 1)
    assert reveal(room)["tally"] == [rooms.MOST_VOTERS - 1, 1, 0]
    for _ in range(rooms.MOST_POLLS + 5):
        room.start(SECOND)
        vote(room, ANA, 0)
    assert len(room.rows()) == 2 * rooms.MOST_POLLS


def test_a_vote_wakes_the_presenter_and_its_own_browser_and_a_reveal_everyone(room):
    woken = []
    ana, tab, ben, teacher = (
        replace(seat, wake=lambda seat=seat: woken.append(seat.browser))
        for seat in (ANA, ANA, BEN, TEACHER)
    )
    with room.seated(ana), room.seated(tab), room.seated(ben), room.seated(teacher):
        assert room.view(teacher)["connected"] == 2
        woken.clear()
        vote(room, ana, 0)
        assert sorted(woken) == ["ana", "ana", "teacher"]
        woken.clear()
        reveal(room)
        assert sorted(woken) == ["ana", "ana", "ben", "teacher"]
    assert room.view(teacher)["connected"] == 0


def test_an_abandoned_lesson_lets_the_class_go_until_its_presenter_is_back():
    now = [0]
    room = Room(clock=lambda: now[0])
    room.start(FIRST)
    vote(room, ANA, 1)
    now[0] = rooms.PATIENCE + 1
    assert room.view(ANA) == {}
    assert room.view(TEACHER)["voted"] == 1
    assert room.view(ANA)["mine"] == 1
