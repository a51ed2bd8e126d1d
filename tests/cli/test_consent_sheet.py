from datetime import datetime, timedelta

import pytest

from transom.cli.consent_sheet import read_sheet
from transom.consent import parse_expiry
from transom_protocol.errors import InputError, UsageError

END_OF_DAY = datetime(2090, 3, 25, 23, 59, 59).astimezone()


@pytest.fixture
def sheet(tmp_path):
    def read(text, encoding="utf-8"):
        (file := tmp_path / "consent.csv").write_bytes(text.encode(encoding))
        return read_sheet(file)

    return read


@pytest.mark.parametrize(
    "text",
    [
        *("2090-03-25", "2090/3/25", "20900325", "25.03.2090", "3/25/2090", "25/03/2090"),
        *("25 March 2090", "25-Mar-2090", "Mar 25, 2090", "2090-03-25 00:00:00", "3/25/2090 12:00 AM"),
    ],
)
def test_a_day_lasts_to_its_end_however_it_is_written(text):
    assert parse_expiry(text) == END_OF_DAY


@pytest.mark.parametrize(("text", "days"), [("90d", 90), ("2 weeks", 14), ("6 months", 180), ("2y", 730)])
def test_a_term_counts_from_now(text, days):
    assert abs(parse_expiry(text) - datetime.now().astimezone() - timedelta(days)) < timedelta(hours=2)


@pytest.mark.parametrize("text", ["", "never", "5m", "46000", "2090-02-30", "3/4/30", "9999-12-31", "99999y"])
def test_what_is_no_date_is_refused(text):
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        parse_expiry(text)


@pytest.mark.parametrize(
    "text",
    [
        'name,consent,expires\nZoë,"form 7, signed",2090-03-25\n',
        "\ufeffName;Consent;Expiry date\r\nZoë;form 7, signed;25.03.2090\r\n;;\r\n",
        "Staff, May\n\nValid until\tTeam\tFull name\tConsent\n3/25/2090\tA\t Zoe\u0308 \tform 7, signed",
        'sep=,\n"name", "consent", "expires_at",\n\n"Zoë", "form 7,\nsigned", "2090-03-25",\n',
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(sheet, text):
    (row,) = sheet(text).values()
    assert (row.name, row.reference, row.expires_at, row.doubt) == (
        "Zoë",
        "form 7, signed",
        END_OF_DAY,
        None,
    )


@pytest.mark.parametrize(
    "cell", ["", "No", "FALSE", "withdrawn", "n/a", "No.", "not yet", "Withdrawn in May"]
)
def test_a_reference_that_says_no_outweighs_the_operators_word(sheet, cell):
    assert sheet(f"name,consent\nAda,{cell}\n")["ada"].doubt


@pytest.mark.parametrize("cell", ["No. 12", "Noted on form 7", "form 7", "Did not consent", "2026-05-02"])
def test_a_reference_is_no_answer(sheet, cell):
    row = sheet(f"name,consent\nAda,{cell}\n")["ada"]
    assert (row.answers, row.doubt) == ((), None)


@pytest.mark.parametrize("heading", ["Consented?", "consent", "Date signed"])
@pytest.mark.parametrize(
    "cell",
    [
        *("", "Did not consent", "Opted out", "FALSCH", "#REF!", "不同意", "yes but withdrew", "x", "form 7"),
        *("2090-03-25", "1899-12-30", "01/01/1970"),
    ],
)
def test_all_but_a_yes_or_a_date_of_signing_is_no_consent(sheet, heading, cell):
    rows = sheet(f"name,{heading}\nAda,{cell}\nBo,Yes\n")
    assert repr(cell) in rows["ada"].doubt
    assert (rows["bo"].answers, rows["bo"].doubt) == (("Yes",), None)


@pytest.mark.parametrize(
    "cell", ["y", "TRUE", "WAHR", "Oui", "✔️", "同意", "2024-05-02", "03/04/2024", "5/2/2024 10:11 AM"]
)
def test_a_yes_or_a_date_of_signing_is_consent(sheet, cell):
    assert sheet(f"name,consented,consent\nAda,{cell},\n")["ada"].doubt is None


def test_every_column_that_answers_must_agree(sheet):
    rows = sheet(
        "name,consented,signed on,withdrawn on\nAda,yes,2024-05-02,\n"
        "Bo,no,2024-05-02,\nCy,yes,2024-05-02,2024-06-01\n"
    )
    assert [bool(row.doubt) for row in rows.values()] == [False, True, True]
    assert rows["ada"].record("form 7") == "form 7, signed 2024-05-02"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,consent,expires\nAda,form,03/04/2090\n", "line 2: .* 2090-03-04 or 2090-04-03"),
        ("name,consent\nAda,form\nada,no\n", "line 3: 'ada' is on line 2 too"),
        ("name,consent\nLovelace, Ada,form\n", "line 2: more cells than headings"),
        ("name,consent,end\nAda,form,2090-03-25\n", "'end' .* expires"),
        ("name,folder,consent\nAda,ada,form\n", "could both be"),
        ("Ada,form,2090-03-25\n", "no header line"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_the_cause(sheet, text, message):
    with pytest.raises(UsageError, match=message):
        sheet(text)


def test_another_encoding_is_refused_with_the_fix(sheet):
    with pytest.raises(UsageError, match="CSV UTF-8"):
        sheet("name,consent\nZoë,form\n", "cp1252")
