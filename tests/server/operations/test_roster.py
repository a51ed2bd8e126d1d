import io
import zipfile
from datetime import date, timedelta

import openpyxl
import pytest

from tests.galleries import add, library
from transom_protocol.door.policy import Days
from transom_protocol.errors import UsageError
from transom_server.operations.actor import Actor
from transom_server.operations.roster import import_roster
from transom_server.operations.roster_mapping import mapping_from
from transom_server.sheets.roster_columns import RosterMapping, read_layout
from transom_server.storage.gallery import Gallery

SHEET = """name,id,groups,badges,badge only
Ada,E1,Staff; Lab,12:345,
李明,E2,staff,"12:346, 0x10",no
Bo,E3,,12:347,yes
"""


def load(gallery, text, **options):
    return import_roster(Actor(gallery), text.encode(), "staff.csv", **options)


def state(gallery):
    return {
        person.name: (
            person.external_id,
            person.groups,
            {badge.number for badge in gallery.badges.all(person.id)},
            person.needs_enrolling,
        )
        for person in gallery.people.all()
    }


def test_a_roster_adds_people_with_no_face_and_joins_those_enrolled_by_name(gallery):
    ada, _ = add(gallery, "ADA"), add(gallery, "Cy")
    before = state(gallery)
    foreseen = load(gallery, SHEET, dry_run=True)
    assert state(gallery) == before
    report = load(gallery, SHEET)
    assert report == foreseen
    assert (report.added, report.changed, report.new_groups) == (["李明", "Bo"], ["Ada"], ["Lab", "Staff"])
    assert (report.needs_enrolling, report.not_on_sheet) == (1, 1)
    assert state(gallery) == {
        "Ada": ("E1", ("Lab", "Staff"), {"12:345"}, False),
        "Bo": ("E3", (), {"12:347"}, False),
        "Cy": (None, (), set(), False),
        "李明": ("E2", ("Staff",), {"12:346", "16"}, True),
    }
    assert gallery.people.named("Ada").looks == ada.looks
    revision = gallery.revision()
    assert (load(gallery, SHEET).unchanged, gallery.revision()) == (3, revision)


def test_a_later_sheet_renames_by_id_moves_badges_and_leaves_other_columns_alone(gallery):
    load(gallery, SHEET)
    report = load(gallery, "Employee No.;Full name;Card\nE1;Ada King;12:347\ne3;Bo;12:345\n")
    assert report.badges_revoked == 2
    assert state(gallery)["Ada King"] == ("E1", ("Lab", "Staff"), {"12:347"}, True)
    assert state(gallery)["Bo"] == ("e3", (), {"12:345"}, False)
    assert load(gallery, "name,groups\nAda King,Lab\n").groups_left == 1
    assert gallery.people.named("Ada King").groups == ("Lab",)


def test_a_curled_apostrophe_is_no_other_person(sqlite):
    enrolled = add(sqlite, "Nell O'Day")
    load(sqlite, "name,badges\nNell O\u2019Day,12:345\n")
    assert [badge.person_id for badge in sqlite.badges.all()] == [enrolled.id]


def test_an_hr_export_is_read_as_it_comes(sqlite):
    report = load(
        sqlite,
        "\ufeffStaff list\r\n\r\nFirst Name\tSurname\tStaff ID\tDesk\tFacility code\tCard #\tStatus\r\n"
        "Ada\tKing\t7.0\t2b\t12\t00345\tActive\r\nAda\tKing\t7\t2b\t12\t346.0\tActive\r\n"
        "Bo\tD\t8\t\t12\t347\tTerminated\r\nCy\tE\t9\t\t\tN/A\tactive\r\nTotal\t\t\t\t\t\t\r\n",
    )
    assert state(sqlite) == {
        "Ada King": ("7", (), {"12:345", "12:346"}, True),
        "Cy E": ("9", (), set(), True),
    }
    assert (report.unused_columns, report.left_out) == (
        ["Desk"],
        ["line 6: 'Bo D' is not added, having 'Terminated' under 'Status'"],
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("Cy,E5,,1.23E+11,", "reformatted"),
        ('Cy,E5,,"12,345",', "reformatted"),
        ('Cy,E5,,"064,21870",', "one badge or two"),
        ("Cy,E5,,786777,", "same card as 786777"),
        ('Cy,E5,"Staff,,\nDi,E6,Vault,,', "quote is not closed"),
        ('Cy,E5,"Staff,,\nDi,E6,"Vault",,', "quote is not closed"),
        ("#N/A,E1,,,", "missing name"),
        ("Cy,E5,#REF!,,", "failed export"),
        ("Cy,E5,System.Object[],,", "failed export"),
        ('Cy,E5,"CN=Lab,OU=a,DC=x;CN=Lab,OU=b,DC=x",,', "one of two groups"),
        ("Cy,E5,,pending,", "no digit"),
        ("Cy,E5,,,maybe", "neither yes nor no"),
        (",E5,,,", "name is empty"),
        ("Exported by HR", "may be a note"),
        ("Dee,E5,,,", "on line 2 too"),
        ("Cy,E4,,,", "has the id e4 too"),
        ("Cy,E5,,99,", "has the badge 99 too"),
        ("Cy,E5,,12:345,", "Ada holds the badge"),
        ("Ada,E5,,,", "another id is called 'Ada'"),
        ("Ada,E3,,,", "another id is called 'Ada'"),
    ],
)
def test_a_doubtful_sheet_is_refused_by_line_and_changes_nothing(sqlite, rows, cause):
    load(sqlite, SHEET)
    revision = sqlite.revision()
    with pytest.raises(UsageError, match=f"staff.csv, line 3: .*{cause}"):
        load(sqlite, f"name,id,groups,badges,badge only\nDee,E4,New,99,\n{rows}\n")
    assert sqlite.revision() == revision


@pytest.fixture
def site(sqlite):
    library(sqlite).access.set_time_zone("Europe/Berlin")
    load(sqlite, SHEET)
    return library(sqlite)


def workbook(*rows, formats=None):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cell, form in (formats or {}).items():
        book.active[cell].number_format = form
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("heading", "active", "inactive"),
    [
        ("Status", "Full-Time", "Terminated"),
        ("accountEnabled", "True", "False"),
        ("Status [READ ONLY]", "Active", "Suspended"),
        ("Disabled", "", "yes"),
        ("Enabled", "1", "0"),
    ],
)
def test_a_leaver_is_suspended_and_resumed_as_the_sheet_says(site, heading, active, inactive):
    report = load(site.gallery, f"name,id,{heading}\nAda,E1,{active}\nBo,E3,{inactive}\n")
    assert [(one.name, one.gains, one.loses) for one in report.changes] == [
        ("Bo", [], [f"every door, being suspended for '{inactive}' under '{heading}'"])
    ]
    assert [one.name for one in site.people() if one.suspended] == ["Bo"]
    load(site.gallery, SHEET)
    assert site.gallery.people.named("Bo").suspended
    site.access.suspend("Ada", "under review")
    report = load(site.gallery, f"name,id,{heading}\nAda,E1,{active}\nBo,E3,{active}\n")
    assert [one.name for one in site.people() if one.suspended] == ["Ada"]
    assert report.left_out == ["line 2: 'Ada' is active there, and stays suspended: under review"]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("Austritt", "31.03.2021"),
        ("Gesperrt", "ja"),
        ("Stage", "Terminated"),
        ("userAccountControl", "514"),
        ("", "x"),
    ],
)
def test_a_column_that_may_shut_someone_out_stops_the_import_until_it_is_mapped_once(site, heading, cell):
    sheet, shown = f"name,id,{heading},Desk\nBo,E3,{cell},2b\n", heading or "column 3"
    answers = mapping_from({shown: "ignore"}, {}, None)
    load(site.gallery, sheet, answers=answers, dry_run=True)
    with pytest.raises(UsageError, match=f"'{shown}' may say who is shut out"):
        load(site.gallery, sheet)
    load(site.gallery, sheet, answers=answers)
    assert load(site.gallery, sheet).unused_columns == ["Desk"]


def test_a_mapping_is_restored_with_its_gallery(sqlite, tmp_path):
    sheet = "name,Teams here\nBo,Lab\n"
    load(sqlite, sheet, answers=mapping_from({"Teams here": "groups"}, {}, None))
    library(sqlite).back_up(tmp_path / "backup")
    with Gallery.open(tmp_path / "anew") as anew:
        library(anew).restore(tmp_path / "backup")
        assert load(anew, sheet.replace("Lab", "")).groups_left == 1


@pytest.mark.parametrize("word", ["Seconded", ""])
def test_a_status_that_is_not_plain_is_asked_about(site, word):
    sheet = f"name,id,status\nBo,E3,{word}\n"
    assert read_layout(sheet.encode(), "staff.csv", RosterMapping())[1].unknown_words == [word]
    with pytest.raises(UsageError, match=f"line 2: under 'status', map the word '{word}'"):
        load(site.gallery, sheet)
    load(site.gallery, sheet, answers=mapping_from({}, {word: "inactive"}, None))
    assert site.gallery.people.named("Bo").suspended


def test_a_day_is_read_as_the_sheet_or_the_user_shows_and_never_guessed(site):
    def last_day(*rows, **options):
        load(site.gallery, "\n".join(("name,End date", *rows)), **options)
        return site.gallery.people.named("Bo").days.last

    with pytest.raises(UsageError, match=r"line 2: .*could be 2030-03-04 or 2030-04-03"):
        last_day("Bo,03/04/2030")
    assert last_day("Bo,03/04/2030", "Ada,25/04/2030 00:00") == date(2030, 4, 3)
    assert last_day("Bo,03/04/2030", answers=mapping_from({}, {}, "month-first")) == date(2030, 3, 4)
    assert last_day("Bo,0000-00-00") is None


def test_a_lost_card_is_revoked_and_no_sheet_brings_it_back(site):
    sheet = "name,id,card,card status,card expiry\nAda,E1,12:345,Lost,\n"
    sheet += "Ada,E1,12:9,Active,2031-01-31\nBo,E3,0,,\n"
    assert [(one.name, one.gains, one.loses) for one in load(site.gallery, sheet).changes] == [
        ("Ada", ["the badge 12:9 until 2031-01-31"], ["the badge 12:345"]),
        ("Bo", [], ["the badge 12:347"]),
    ]
    assert len(load(site.gallery, SHEET).left_out) == 2
    assert site.access.badges("Ada") == site.access.badges("Bo") == []
    site.access.issue_badge("Ada", "12:345")
    assert load(site.gallery, SHEET).changes == []


@pytest.mark.parametrize("cell", ["Dec-45", date(2045, 12, 1)])
def test_a_badge_that_became_a_date_is_reported_and_costs_no_one_theirs(site, cell):
    report = import_roster(Actor(site.gallery), workbook(["name", "badge"], ["Ada", cell]), "staff.xlsx")
    assert "no reader can send" in report.left_out[0]
    assert [badge.number for badge in site.access.badges("Ada")] == ["12:345"]


def test_a_leavers_badge_goes_to_a_starter(site):
    load(site.gallery, "name,id,badges,status\nCy,E9,12:347,active\nBo,E3,12:347,left\n")
    assert [len(site.access.badges(name)) for name in ("Bo", "Cy")] == [0, 1]


def test_a_face_gets_another_name_only_once_that_is_confirmed(site):
    add(site.gallery, "Ada")
    sheet = "name,id\nAda King,E1\n"
    (change,) = load(site.gallery, sheet, dry_run=True).changes
    assert (change.renamed_from, change.needs_confirming) == ("Ada", True)
    with pytest.raises(UsageError, match=r"line 2: .*face of 'Ada'"):
        load(site.gallery, sheet, renames=["Bo"])
    load(site.gallery, sheet, renames=["ada"])
    assert site.gallery.people.named("Ada King").looks


def test_a_directorys_groups_and_a_known_one_with_a_comma_stay_whole(site):
    site.access.create_group("Day shift, gate")
    load(site.gallery, 'name,groups\nAda,"Lab, day shift, gate"\nBo,"CN=A\\, B,OU=T,DC=x,CN=C,OU=T,DC=x"\n')
    assert [state(site.gallery)[name][1] for name in ("Ada", "Bo")] == [
        ("Day shift, gate", "Lab"),
        ("A, B", "C"),
    ]


def test_a_workbook_keeps_its_zeros_digits_days_and_answers(site):
    rows = (
        ["Staff"],
        [],
        ["Name", "ID", "Card", "Last day", "Active"],
        ["Zoë", 42, 123456789012, date(2030, 4, 3), True],
    )
    content = workbook(*rows, [], ["Bo", "E3", None, None, False], formats={"B4": "00000"})
    import_roster(Actor(site.gallery), content, "staff.xlsx")
    assert state(site.gallery)["Zoë"] == ("00042", (), {"123456789012"}, True)
    assert site.gallery.people.named("Zoë").days == Days(last=date(2030, 4, 3))
    assert site.gallery.people.named("Bo").suspended


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (timedelta(hours=112, minutes=34), "reformatted"),
        (1.234567890123457e17, "reformatted"),
        ("=A1", "no result"),
    ],
)
def test_a_badge_that_excel_has_spoilt_is_refused(sqlite, cell, cause):
    with pytest.raises(UsageError, match=f"line 2: .*{cause}"):
        import_roster(Actor(sqlite), workbook(["name", "badge"], ["Ada", cell]), "staff.xlsx")


def test_a_workbook_that_is_damaged_or_unpacks_past_the_limit_is_refused(sqlite):
    packed = io.BytesIO(whole := workbook(["name", "id"], ["Ada", 1]))
    with zipfile.ZipFile(packed, "a") as archive:
        archive.writestr("padding", b"")
        archive.getinfo("padding").file_size = 10**9
    for content, cause in ((whole[:-50], "damaged"), (packed.getvalue(), "unpacks to more than")):
        with pytest.raises(UsageError, match=cause):
            import_roster(Actor(sqlite), content, "staff.xlsx")
