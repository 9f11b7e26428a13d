"""The server as a process: its log, its pid file, and what a service manager expects of it."""

import logging
import logging.handlers
import os
import socket
import sys
from contextlib import suppress

from server.config.settings import Settings

log = logging.getLogger(__name__)

LOG_LEVELS = {
    "debug": logging.DEBUG,
    "verbose": logging.DEBUG,
    "notice": logging.INFO,
    "warning": logging.WARNING,
    "nothing": logging.CRITICAL + 1,
}


class StartError(Exception):
    """Why the server cannot start, in one line."""


class Process:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._manager = os.environ.get("NOTIFY_SOCKET", "") if settings.supervised != "no" else ""
        self._starter: int | None = None  # a pipe to the process that waits for the daemon

    def start(self) -> None:
        """Prepare the folder and the log, and go into the background if asked to. Call it before any thread starts."""
        settings = self._settings
        try:
            settings.dir.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StartError(f"cannot use the folder {settings.dir}: {error.strerror}") from None
        self._open_log()
        if settings.supervised == "systemd" and not self._manager:
            log.warning("Supervision by systemd was asked for, but NOTIFY_SOCKET is not set")
        if settings.daemonize and not self._manager:
            self._daemonize()

    def ready(self) -> None:
        if self._settings.pidfile:
            try:
                (self._settings.dir / self._settings.pidfile).write_text(f"{os.getpid()}\n")
            except OSError as error:
                log.warning("Cannot write the pid file %s: %s", error.filename, error.strerror)
        self._notify("READY=1")
        if self._starter is not None:
            with open(os.devnull, "r+b") as nowhere:
                for stream in (0, 1, 2):
                    os.dup2(nowhere.fileno(), stream)
            os.write(self._starter, b"ready")
            os.close(self._starter)

    def stopping(self) -> None:
        self._notify("STOPPING=1")

    def stopped(self) -> None:
        if self._settings.pidfile:
            with suppress(OSError):
                (self._settings.dir / self._settings.pidfile).unlink()

    def _open_log(self) -> None:
        handler: logging.Handler = logging.StreamHandler(sys.stdout)
        if self._settings.logfile:
            try:  # this handler follows the name when the file is rotated
                handler = logging.handlers.WatchedFileHandler(
                    self._settings.dir / self._settings.logfile, errors="backslashreplace"
                )
            except OSError as error:
                raise StartError(f"cannot open the log file {error.filename}: {error.strerror}") from None
        logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(message)s")
        self._settings.follow("loglevel", lambda level: logging.getLogger().setLevel(LOG_LEVELS[level]))

    def _daemonize(self) -> None:
        """Fork. The parent stays until the daemon is ready or has failed, so that its exit status tells which."""
        outcome, self._starter = os.pipe()
        if os.fork():
            os.close(self._starter)
            os._exit(0 if os.read(outcome, 1) else 1)
        os.close(outcome)
        os.setsid()

    def _notify(self, state: str) -> None:
        if self._manager:
            address = "\0" + self._manager[1:] if self._manager.startswith("@") else self._manager
            try:
                with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                    manager.sendto(state.encode(), address)
            except OSError as error:
                log.warning("Cannot notify systemd: %s", error)
