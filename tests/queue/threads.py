from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connections

from sluice.ingestion.errors import SluiceError


def at_once(count, call):
    """The results of `call(n)` in as many threads, or the refusals."""
    start = Barrier(count)

    def run(number):
        start.wait()
        try:
            return call(number)
        except SluiceError as error:
            return error
        finally:
            connections.close_all()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))
