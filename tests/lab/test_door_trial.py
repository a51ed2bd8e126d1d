from transom_lab.door_trial import Tally, run_trial
from transom_lab.population import Population
from transom_protocol.progress import unreported
from transom_server.evidence.methods import method_named


class Impostors(Population):
    """Whoever walks up has the face of the second person enrolled."""

    def walk(self, number):
        return super().walk(1)


def trial(population):
    return run_trial(population, method_named("shape"), (1, 2), strangers=2, progress=unreported)


def test_the_enrolled_are_recognised_and_strangers_are_not(head_model):
    assert trial(Population(head_model, seed=1, fps=6)) == dict.fromkeys((1, 2), Tally(2, 2, 0, 2, 0))


def test_wrong_names_and_named_strangers_are_counted(head_model):
    assert trial(Impostors(head_model, seed=1, fps=6)) == {
        1: Tally(enrolled=2, recognised=1, misnamed=0, strangers=2, strangers_named=1),
        2: Tally(enrolled=2, recognised=1, misnamed=1, strangers=2, strangers_named=2),
    }
