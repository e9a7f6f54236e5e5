"""Running a proposer: the question on its standard input, the answer on its standard output."""

import codecs
import shlex
import sys
from functools import partial
from importlib.util import find_spec

from pawlbot.config.explore import Proposer
from pawlbot.errors import PawlError
from pawlbot.explore.bench_rig import BenchRig
from pawlbot.explore.proposers.consulting import Ask, ProposerError
from pawlbot.results.durations import rough_duration
from pawlbot.runner.cancelling import OutOfTime
from pawlbot.runner.environment import inherited_environment

MAX_ANSWER_BYTES = 4 * 2**20


def asking(config: Proposer, rig: BenchRig) -> Ask:
    if config.builtin and not find_spec("optuna"):
        raise PawlError('The Optuna proposer needs Optuna. Install it with `pip install "pawlbot[optuna]"`.')
    return partial(_ask, config, rig)


def _ask(config: Proposer, rig: BenchRig, question: str, seconds: float) -> bytes:
    folder = rig.runner.new_folder()
    asked, answered = folder / "question.json", folder / "answer.json"
    asked.write_text(question, encoding="utf-8")
    # -E and -P keep the checkout's modules out of Pawl's own interpreter.
    command = config.command or shlex.join(
        [sys.executable, "-E", "-P", "-m", "pawlbot.explore.proposers.optuna_proposer"]
    )
    secrets = {name: value for name, value in inherited_environment(config.pass_env).items() if name in config.pass_env}
    rig.runner.progress.show("asking the proposer")
    try:
        done = rig.checkout.run(f"exec < {shlex.quote(str(asked))}\n{command}", "proposer", seconds, secrets, answered)
    except OutOfTime as error:
        raise ProposerError("The time budget ended before the proposer answered.") from error
    if done.timed_out:
        raise ProposerError(f"The proposer gave no answer within {rough_duration(seconds)}.")
    if not done.ok:
        last_words = done.excerpt.strip().rpartition("\n")[2]
        raise ProposerError(f"The proposer exited with status {done.status}. {last_words}".strip())
    if answered.stat().st_size > MAX_ANSWER_BYTES:
        raise ProposerError(f"The proposer's answer is over the limit of {MAX_ANSWER_BYTES >> 20} MB.")
    return answered.read_bytes().removeprefix(codecs.BOM_UTF8)
