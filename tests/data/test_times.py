from datetime import UTC, datetime

import pandas as pd
import pytest

from hypersar.data.readers.times import parse_times
from hypersar.util.errors import HypersarError

SECONDS = [datetime(*day, tzinfo=UTC).timestamp() for day in ((2023, 12, 31), (2024, 1, 2))]


def parse(*texts, time_format=None):
    times, dated, _ = parse_times(pd.Series(texts, dtype=str), time_format)
    return times.tolist(), dated


@pytest.mark.parametrize(
    "texts",
    [
        ("2023-12-31", "2024-01-02T02:00:00+02:00"),
        ("20231231", "20240102"),
        ("202312310000", "202401020000"),
        ("20231231000000", "20240102000000"),
        ("1703980800", "1704153600"),
        ("1703980800000", "1704153600"),
        ("1703980800000000000", "1.7041536e15"),
        ("31/12/2023", "2/1/2024"),
        ("31.12.2023, 00:00", "2024-01-02"),
        ("12/31/23 12:00 AM", "1/2/24 12:00 AM"),
        ("31 Dec 2023", "January 2, 2024"),
        ("31-DEC-23", "02-JAN-24"),
        ("Sun Dec 31 2023 01:00:00 GMT+0100", "Mon Jan 01 2024 19:00:00 GMT-0500 (Eastern Time)"),
        ("31/12/2023 05:30 UTC+05:30", "2/1/2024 02:00 GMT+2"),
    ],
    ids=str,
)
def test_a_spelling_with_one_reading_gives_it(texts):
    assert parse(*texts) == (SECONDS, True)


def test_small_numbers_are_an_order_and_no_dates():
    assert parse("3", "0", "2024") == ([3, 0, 2024], False)
    assert parse("0", "1704153600000") == ([0, SECONDS[1]], True)


@pytest.mark.parametrize(
    ("texts", "time_format"),
    [(("23-12-31", "24-01-02"), "%y-%m-%d"), (("31/12/23", "02/01/24"), "%d/%m/%y")],
)
def test_an_ambiguous_spelling_needs_its_format(texts, time_format):
    with pytest.raises(HypersarError, match="ambiguous.*data.time_format"):
        parse(*texts)
    assert parse(*texts, time_format=time_format) == (SECONDS, True)


@pytest.mark.parametrize(
    "texts", [("2024-01-02", "10:30"), ("2024-01-02", "Jan 5"), ("13/01/2024", "32/01/2024")]
)
def test_nothing_is_made_up_for_part_of_a_date(texts):
    with pytest.raises(HypersarError, match=f"'{texts[1]}' in data row 2"):
        parse(*texts)


def test_a_bad_format_is_a_bad_setting():
    with pytest.raises(HypersarError, match="data.time_format"):
        parse("2024", time_format="%Q")


def test_one_odd_number_does_not_turn_dates_into_plain_numbers():
    with pytest.raises(HypersarError, match="'99' in data row 21"):
        parse(*(str(1_704_153_600 + n) for n in range(20)), "99")
