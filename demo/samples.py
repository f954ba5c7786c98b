"""Made-up taxi trips in Parquet, their zones, and their ratings in JSON Lines."""

from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from support import json_lines, parquet
from support.parquet import Column, types

ZONES = [
    (1, "Harbour", "South"), (2, "Old Town", "Centre"), (3, "Station", "Centre"),
    (4, "University", "North"), (5, "Airport", "North"), (6, "Lakeside", "South"),
]
TRIP_COLUMNS = [
    Column("id", types.INT64), Column("started", types.timestamp()), Column("zone", types.INT32),
    Column("vendor", types.STRING), Column("distance", types.DOUBLE), Column("fare", types.decimal(9, 2)),
]
TRIPS_PER_MONTH = 5000


def _trip(random: Random, month: int, number: int) -> tuple[object, ...]:
    started = datetime(2024, month, 1) + timedelta(minutes=8 * number)
    zone = random.choice(ZONES)[0]
    distance = round(random.expovariate(1 / (2 + zone)), 1)
    vendor = random.choices(["Blue Cab", "City Cars", "Swift"], [5, 3, 2])[0]
    return (month - 1) * TRIPS_PER_MONTH + number, started, zone, vendor, distance, f"{3 + 1.85 * distance:.2f}"


def write(folder: Path) -> None:
    random = Random(1)
    for month in range(1, 5):
        trips = [_trip(random, month, number) for number in range(TRIPS_PER_MONTH)]
        path = folder / f"trips/2024-{month:02}.parquet"
        parquet.write(path, TRIP_COLUMNS, trips, compression="snappy", row_group_rows=1000)
    zone_columns = [Column("id", types.INT32), Column("name", types.STRING), Column("district", types.STRING)]
    parquet.write(folder / "zones.parquet", zone_columns, ZONES)
    json_lines.write(folder / "ratings.json", (
        {"trip": trip, "stars": random.choices(range(1, 6), [1, 1, 3, 6, 9])[0], "app": random.choice(["ios", "web"])}
        for trip in random.sample(range(4 * TRIPS_PER_MONTH), 2000)
    ))
