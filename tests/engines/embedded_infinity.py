"""The real Infinity engine, from `infinity-embedded-sdk`, behind a private socket.

That package pins old versions of NumPy and others, so it runs in an environment of its own, where
this file is the program. Calls of the SDK's objects are passed to it as they are.
"""

import sys
import threading
from multiprocessing.connection import Client, Listener

CHAINED = {"get_database", "get_table", "output", "filter"}


class Remote:
    def __init__(self, connection, chain=()):
        self._connection, self._chain = connection, chain

    @classmethod
    def connect(cls, socket):
        return cls(Client(socket))

    def __getattr__(self, name):
        def call(*arguments):
            chain = (*self._chain, (name, arguments))
            if name in CHAINED:
                return Remote(self._connection, chain)
            self._connection.send(chain)
            failed, result = self._connection.recv()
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
