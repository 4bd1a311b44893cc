"""The queue against Dify's flag and list on Celery, and against RQ's RateLimit."""

import os
from statistics import median

from benchmarks.harness import arguments, hardware, print_table, site
from project.services.servers import Redis

PARTS = ["drain", "tenants", "quiet", "alone", "shares", "recovery", "scale"]

parser = arguments(__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--size", type=float, default=1, help="scale every workload by this")
parser.add_argument("--sides", nargs="+", type=int, default=range(4), help="columns, from 0")
parser.add_argument("--rounds", type=int, default=3, help="of `tenants`, whose runs vary most")
options = parser.parse_args()


def sized(number: int) -> int:
    return max(1, round(number * options.size))


def rows(redis: Redis):
    from benchmarks.queueing import measures
    from benchmarks.queueing.sides import BASELINES, COMMANDS

    names = [list(COMMANDS)[number] for number in options.sides]
    yield ["Measure", *names]

    def row(title, measure, *, baselines=True):
        return [title, *(measure(n) if baselines or n not in BASELINES else "" for n in names)]

    def drain(tenants, each, rounds):
        runs = [[measures.drain(name, tenants, each) for name in names] for _ in range(rounds)]
        rates = (f"{median(own):,.0f}" for own in zip(*runs, strict=True))
        return [f"{tenants:,} tenants × {each}, documents a second", *rates]

    if "drain" in options.parts:
        yield drain(20, sized(500), 1)
    if "tenants" in options.parts:
        yield drain(sized(1000), 1, options.rounds)
    if "quiet" in options.parts:
        title = "A quiet tenant's wait, p99"
        yield row(title, lambda name: f"{measures.quiet_wait(name, sized(100)):.2f} s")
    if "alone" in options.parts:
        found = {name: measures.alone(name, sized(100)) for name in names}
        bare = measures.bare_model(found[names[-1]][2])
        yield row("One tenant alone: workers busy", lambda name: f"{found[name][0]:.0%}")
        title = f"The same, against the bare model's {bare:.0f} passages a second"
        yield row(title, lambda name: f"{found[name][1] / bare:.0%}")
    if "shares" in options.parts:
        title = "Off the fair share at weights 1, 2, 4"
        yield row(title, lambda name: measures.shares(name, sized(20)), baselines=False)
    if "recovery" in options.parts:
        title = "Back at work after `kill -9`"
        yield row(title, lambda name: f"{measures.after_kill(name):.1f} s", baselines=False)
        yield row(
            "Back at work after the loss of Redis",
            lambda name: f"{measures.after_losing_redis(name, redis):.1f} s",
            baselines=False,
        )


with site(options.cache, postgres=options.postgres), Redis() as redis:
    from django.conf import settings

    # A Redis that this benchmark may kill
    os.environ["REDIS_URL"] = redis.url
    for queue in settings.RQ_QUEUES.values():
        queue["URL"] = redis.url
    print(hardware())
    table = rows(redis)
    print_table(next(table), table)
    if "scale" in options.parts:
        from benchmarks.queueing.measures import costs

        print_table(["Waiting", "Picking", "Submitting"], costs([1000, sized(1_000_000)]))
