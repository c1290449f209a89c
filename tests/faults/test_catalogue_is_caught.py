"""The committed fixtures catch every faulty program of the catalogue, and fail no correct one."""

from collections import Counter

import pytest

from catch_faults import FAULTS, Catalogued, Catch, Grade, catch, main, run
from faults import catalogue, faults_in
from faults.programs import PROGRAMS
from knn_conformance.diagnosis.codes import SENTENCES, WHEN
from knn_conformance.spec.operations import PROFILES

TOPICS = {fault.topic: [f.id for f in FAULTS.values() if f.topic == fault.topic] for fault in FAULTS.values()}


@pytest.mark.parametrize("every", [211, pytest.param(7, marks=pytest.mark.sweep)])
@pytest.mark.parametrize("base", PROGRAMS)
def test_a_base_program_conforms(base, every):
    assert run(Catalogued(base()), every=every).conforms


@pytest.mark.parametrize("topic", TOPICS)
def test_the_first_fault_of_a_topic_is_caught(topic):
    assert catch(TOPICS[topic][0]).case is not None


@pytest.mark.sweep
@pytest.mark.parametrize("topic", TOPICS)
def test_every_fault_is_caught(topic):
    assert [name for name in TOPICS[topic] if catch(name).case is None] == []


@pytest.mark.sweep
@pytest.mark.parametrize("fault", faults_in("harmless") + faults_in("out_of_reach"), ids=lambda f: f.id)
def test_a_program_that_is_not_counted_passes(fault):
    """One that was out of reach, and is now caught, belongs with its topic."""
    assert run(Catalogued(fault.program()), every=23).conforms


@pytest.mark.sweep
def test_most_of_a_sample_get_a_true_cause_and_none_a_false_one():
    """Diagnosing them all takes too long, and is for `catch_faults.py --causes`."""
    sample = [fault for fault in FAULTS.values() if fault.causes][::22]
    grades = {fault.id: catch(fault.id, diagnosing=True, every=23).grade(fault.causes) for fault in sample}
    assert [name for name, grade in grades.items() if grade is Grade.FALSE] == []
    assert Counter(grades.values())[Grade.WHAT] <= len(sample) / 4


def test_each_fault_has_a_name_and_a_mistake_of_its_own():
    assert len(FAULTS) == len(catalogue())
    mistakes = Counter((fault.base, fault.mistake, str(fault.declared)) for fault in FAULTS.values())
    assert [mistake for mistake, count in mistakes.items() if count > 1] == []
    assert {fault.base.profile for fault in FAULTS.values()} == set(PROFILES)


def test_each_true_cause_is_a_code():
    assert {code for fault in FAULTS.values() for code in fault.causes} <= SENTENCES.keys() | WHEN.keys()


def test_a_fault_in_one_operation_is_caught_by_that_operation():
    assert catch("keep-ties/floor-before-selection/knnWeighted").case.endswith("knn-weighted")


def test_one_false_cause_outweighs_true_ones():
    named = Catch(causes=(("k-plus-one", "one"), ("k-capped", "another")))
    assert [named.grade(true) for true in ({"k-plus-one", "k-capped"}, {"k-capped"})] == [
        Grade.HOW,
        Grade.FALSE,
    ]
    assert Catch(causes=(("nearer-row-missing", "it fails"),)).grade({"k-capped"}) is Grade.WHAT


def test_size_is_a_false_cause_where_the_trigger_is_another():
    sized = Catch(causes=(("when-large", "it fails"),))
    grades = [sized.grade(true) for true in ({"when-large"}, {"when-ties"}, {"k-capped"})]
    assert grades == [Grade.TRIGGER, Grade.FALSE, Grade.UNLABELLED]


def test_the_tool_counts_a_mistake_once_and_each_of_its_programs(capsys):
    assert main(["median-centroid", "--jobs", "1"]) == 0
    assert "| distinct mistakes | 1 |\n| faulty programs | 2 |\n| caught | 2 |" in capsys.readouterr().out
