"""The server of a benchmark or a probe, from its boot to its end."""

from pawlbot.config.server import ServerConfig
from pawlbot.results.failure import Stage
from pawlbot.runner.checkout import Checkout
from pawlbot.runner.failures import command_failure
from pawlbot.runner.process import Finished, ShellCommand
from pawlbot.runner.readiness import HOST, free_port, wait_until_ready
from pawlbot.runner.session import Session

_GRACE_SECONDS = 15.0


def new_address() -> dict[str, str]:
    """The variables that tell a server where to listen, and its clients where to find it."""
    port = free_port()
    return {"PAWL_PORT": str(port), "PAWL_URL": f"http://{HOST}:{port}"}


class RunningServer:
    """Creating one starts `command`, whose variables hold a `new_address`. `stop` must always be called."""

    def __init__(
        self, session: Session, checkout: Checkout, command: ShellCommand, *, may_detach: bool = False
    ) -> None:
        self._session = session
        self._checkout = checkout
        self._port = int(command.env["PAWL_PORT"])
        self._may_detach = may_detach
        self._finished: Finished | None = None
        self.process = session.start(command)

    def wait_until_ready(self, config: ServerConfig) -> None:
        """Raises `RunFailed`."""
        if not wait_until_ready(self._session, self._port, config.ready, config.ready_timeout, self._is_lost):
            self.require_alive("boot")
            patience = f"its `ready-timeout` of {config.ready_timeout:g} s"
            message = f"The server was not ready on `$PAWL_PORT` within {patience}."
            raise self._checkout.failure("boot", "timeout", message, self.stop())

    def require_alive(self, stage: Stage = "server") -> None:
        """Raise the server's failure if it has died, since its log explains more than the client's."""
        if self._is_lost():
            raise command_failure(self.stop(), self._checkout.side, stage, self._checkout.cwd)

    def stop(self) -> Finished:
        self._finished = self._finished or self._session.stop(self.process, _GRACE_SECONDS)
        return self._finished

    def _is_lost(self) -> bool:
        """Whether the server has died. One that exits with 0 and leaves a daemon, or may detach, has not."""
        if self._finished or not self.process.wait(0):
            return False
        return self.process.status != 0 or (self.process.deserted and not self._may_detach)
