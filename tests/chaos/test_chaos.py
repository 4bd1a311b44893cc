import pytest

from tests.chaos.storm import SETTINGS, Storm


@pytest.mark.slow
def test_nothing_is_lost_doubled_or_stuck(processes, redis_server, sluice_settings):
    sluice_settings(**SETTINGS)
    storm = Storm(processes, redis_server, seed=1)
    storm.run()
    storm.check()
