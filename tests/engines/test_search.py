"""The tests of search, with the passages in OpenSearch."""

import pytest

from tests.search.conftest import *  # noqa: F403
from tests.search.test_search import *  # noqa: F403

# They need no index, or a downloaded model, and have run on the local one.
del test_bad_options_are_named, test_a_threshold_of_a_half_tells_answers_from_noise  # noqa: F821

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("opensearch")]
