"""Progress and checkpoint callbacks, so that long computations neither print nor write files."""

from collections.abc import Callable


class Monitor:
    """Receives a running job's callbacks. This base class ignores them; override what you need."""

    def progress(self, stage: str, done: int, total: int) -> None:
        """Reports progress.

        Args:
            stage: The name of the running stage.
            done: Its completed units of work. It equals `total` when the stage ends.
            total: Its units of work in all.
        """

    def checkpoint(self, stage: str, done: int, state: object) -> None:
        """Offers a checkpoint.

        Args:
            stage: The name of the running stage.
            done: Its completed units of work.
            state: The pytree of arrays from which the stage could continue.
        """

    def resume[State](self, stage: str, initial: State) -> tuple[int, State]:
        """Looks up the last checkpoint of a stage that is starting.

        Args:
            stage: The name of the stage.
            initial: Its initial state.

        Returns:
            The checkpoint's `done` and `state`, or 0 and `initial` if there is none.
        """
        return 0, initial


NULL_MONITOR = Monitor()


def run_rounds[State](
    stage: str,
    round_fn: Callable[[State, int], State],
    initial_state: State,
    round_count: int,
    monitor: Monitor = NULL_MONITOR,
    should_stop: Callable[[State], bool] = lambda _: False,
) -> State:
    """Runs a resumable training loop. A round is many update steps in one compiled call.

    Args:
        stage: The name that `monitor` is given.
        round_fn: Maps a state and a round's index to the next state. It must be pure, so that a
            resumed run ends where an uninterrupted one does.
        initial_state: The state before the first round.
        round_count: The maximum number of rounds.
        monitor: Receives progress and checkpoints, and may supply a state to resume from.
        should_stop: Ends the loop early.

    Returns:
        The last state.
    """
    done, state = monitor.resume(stage, initial_state)
    while done < round_count and not should_stop(state):
        monitor.progress(stage, done, round_count)
        state = round_fn(state, done)
        done += 1
        monitor.checkpoint(stage, done, state)
    monitor.progress(stage, round_count, round_count)
    return state
