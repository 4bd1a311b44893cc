"""The real Infinity engine, from `infinity-embedded-sdk`, behind a private socket.

That package pins old versions of NumPy and others, so it runs in an environment of its own, where
this file is the program. Calls of the SDK's objects are passed to it as they are.
"""

import sys
import threading
from multiprocessing.connection import Client, Listener

CHAINED = {"get_database", "get_table", "output", "filter"}


class Line:
    """One thread's connection. A call that the engine died of is made again once it is back."""

    def __init__(self, server):
        self._server, self._connection = server, None

    def ask(self, chain):
        try:
            return self._ask(chain)
        except (EOFError, OSError):
            self._server.revive()
            self._connection = None
            return self._ask(chain)

    def _ask(self, chain):
        self._connection = self._connection or Client(self._server.url)
        self._connection.send(chain)
        return self._connection.recv()


class Remote:
    def __init__(self, line, chain=()):
        self._line, self._chain = line, chain

    def __getattr__(self, name):
        def call(*arguments):
            chain = (*self._chain, (name, arguments))
            if name in CHAINED:
                return Remote(self._line, chain)
            failed, result = self._line.ask(chain)
            if failed:
                error = RuntimeError(result[1])
                error.error_code = result[0]
                raise error
            return result

        return call


def serve(engine, connection, lock):
    from types import SimpleNamespace

    while True:
        try:
            chain = connection.recv()
        except (EOFError, OSError):
            return
        try:
            with lock:  # the embedded engine has a single session
                result = engine
                for name, arguments in chain:
                    result = getattr(result, name)(*arguments)
            if name == "list_tables":
                reply = False, SimpleNamespace(table_names=list(result.table_names))
            else:
                reply = False, result[:1] if name == "to_result" else None
        except Exception as error:
            reply = True, (int(getattr(error, "error_code", 0)), repr(error))
        connection.send(reply)


if __name__ == "__main__":
    import infinity_embedded

    engine, lock = infinity_embedded.connect(sys.argv[1]), threading.Lock()
    with Listener(sys.argv[2]) as listener:
        while True:
            threading.Thread(
                target=serve, args=(engine, listener.accept(), lock), daemon=True
            ).start()
