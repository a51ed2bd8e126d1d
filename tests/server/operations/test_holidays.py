from datetime import UTC, date, datetime

import pytest

from tests.galleries import library
from transom_protocol.errors import InputError
from transom_server.operations import holidays


def calendar(*events, head=""):
    bodies = (f"BEGIN:VEVENT\nUID:{one.split()[0]}\nSUMMARY:{one}\nEND:VEVENT\n" for one in events)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{head}{''.join(bodies)}END:VCALENDAR\n".replace("\n", "\r\n")


def day(start, end=None):
    return f"\nDTSTART;VALUE=DATE:{start}" + f"\nDTEND;VALUE=DATE:{end}" * bool(end)


WINDOWS_ZONE = """BEGIN:VTIMEZONE
TZID:W. Europe Standard Time
BEGIN:STANDARD
DTSTART:16011028T030000
RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10
TZOFFSETFROM:+0200
TZOFFSETTO:+0100
END:STANDARD
BEGIN:DAYLIGHT
DTSTART:16010325T020000
RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=3
TZOFFSETFROM:+0100
TZOFFSETTO:+0200
END:DAYLIGHT
END:VTIMEZONE
"""
OUTLOOK = "".join(f'\n{end};TZID="W. Europe Standard Time":{{}}T000000' for end in ("DTSTART", "DTEND"))
EXPORTS = {
    "google": calendar(
        f"Last year{day(20291225, 20291226)}",
        f"Christmas{day(20301224, 20301227)}\nDESCRIPTION:Public holiday",
        f"Valentine{day(20310214, 20310215)}\nDESCRIPTION:Observance\\nTo hide them\\, go to\n  Settings",
        f"Été{day(20310704, 20310705)}",
        head="X-WR-TIMEZONE:UTC\n",
    ),
    "outlook": calendar(
        "Christmas" + OUTLOOK.format(20301224, 20301227),
        "Été\nDTSTART:20310703T220000Z\nDTEND:20310704T220000Z",
        "Lunch\nDTSTART:20301201T120000Z\nDTEND:20301201T130000Z\nRRULE:FREQ=MINUTELY",
        f"Outing{day(20310301, 20310302)}\nSTATUS:CANCELLED",
        head=WINDOWS_ZONE,
    ),
    "apple": calendar(
        f"Christmas{day(20201224)}\nDURATION:P3D\nRRULE:FREQ=YEARLY;UNTIL=20310101",
        f"Été{day(20290706)}\nRRULE:FREQ=YEARLY;BYMONTH=7;BYDAY=1FR\nEXDATE;VALUE=DATE:20320702,20330701",
    ),
}
EXPORTS["trailing spaces"] = EXPORTS["apple"].replace("\r\n", " \r\n")
DAYS = [date(2030, 12, 24), date(2030, 12, 25), date(2030, 12, 26), date(2031, 7, 4)]


@pytest.fixture
def access(sqlite, monkeypatch):
    monkeypatch.setattr(holidays, "now", lambda: datetime(2030, 11, 1, tzinfo=UTC))
    access = library(sqlite).access
    access.set_time_zone("Europe/Berlin")
    return access


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (file := tmp_path / "holidays.ics").write_bytes(text.encode(encoding))
        return file

    return save


def closed(access):
    return [one.day for one in access.closed_days()]


@pytest.mark.parametrize(
    ("source", "left_out"), [("google", 1), ("outlook", 2), ("apple", 0), ("trailing spaces", 0)]
)
def test_each_program_s_export_closes_the_same_days(access, saved, source, left_out):
    foreseen = access.import_holidays(saved(EXPORTS[source]), dry_run=True)
    assert ([one.name for one in foreseen.holidays], closed(access)) == (["Christmas", "Été"], [])
    for _ in range(2):
        assert access.import_holidays(saved(EXPORTS[source])) == foreseen
    assert (closed(access), len(foreseen.left_out)) == (DAYS, left_out)


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
def test_an_editor_s_encoding_changes_no_day(access, saved, encoding, end):
    access.import_holidays(saved(EXPORTS["google"].replace("\r\n", end), encoding))
    assert closed(access) == DAYS


def test_an_endless_event_is_read_for_three_years_with_a_moved_occurrence(access, saved):
    moved = f"Unity (moved){day(20321004)}\nRECURRENCE-ID;VALUE=DATE:20321003"
    file = saved(calendar(f"Unity{day(19901003)}\nRRULE:FREQ=YEARLY", moved, f"Fair{day(20310505)}"))
    access.import_holidays(file, skip=["fair"])
    assert closed(access) == [date(2031, 10, 3), date(2032, 10, 4), date(2033, 10, 3)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,day\n", "not an .ics calendar"),
        (EXPORTS["google"][:-40], "cannot be read|no event"),
        (calendar(f"Good{day(20310101)}", f"Bad{day(20311345)}"), "cannot be read"),
        (calendar(f"Past{day(20200101)}"), "no event from today"),
        (calendar(f"Always{day(20300101)}\nRRULE:FREQ=DAILY"), "over 1000 days"),
        ("BEGIN:VCALENDAR" + " " * holidays.MAX_BYTES, "larger than 2 MB"),
    ],
    ids=range(6),
)
def test_a_bad_file_closes_nothing_and_says_why(access, saved, text, cause):
    with pytest.raises(InputError, match=cause):
        access.import_holidays(saved(text))
    assert closed(access) == []


def test_a_range_takes_in_both_of_its_ends(access):
    access.close_on("2030-12-23..2030-12-26", "2031-07-04")
    access.reopen_on("2030-12-23..2030-12-23")
    assert closed(access) == DAYS
    for wrong in ("2030-12-26..2030-12-24", "2030-01-01..2300-01-01", "2030-01-01.."):
        with pytest.raises(InputError):
            access.close_on(wrong)


@pytest.mark.parametrize(
    ("zone", "warns"),
    [("est", True), ("GMT", True), ("Etc/GMT+5", True), ("UTC", False), ("Asia/Tokyo", False)],
)
def test_a_zone_that_only_sounds_like_a_place_is_warned_of(access, caplog, zone, warns):
    access.set_time_zone(zone)
    assert ("no summer time" in caplog.text) == warns
