from tests.galleries import add

SHEET = "name,id,groups,badges\nAda,E1,Staff,12:345\nBo,E2,,\n"


def test_a_roster_a_rule_and_a_closed_day_decide_who_may_pass(served):
    api, door = served.admin, served.pair("gate").door
    assert api.post("/api/roster?dry_run=true", content=SHEET).json()["added"] == ["Ada", "Bo"]
    assert api.get("/api/people").json() == []
    assert api.post("/api/roster", content=SHEET + "\n" * 70_000).json()["needs_enrolling"] == 2
    (ada, bo), (staff,) = api.get("/api/people").json(), api.get("/api/groups").json()
    assert (ada["consent"], ada["groups"], ada["external_id"], staff["size"]) == (None, ["Staff"], "E1", 1)

    def access(person, at="2030-12-24T08:00:00Z"):
        return api.get(f"/api/doors/{door.id}/access/{person['id']}", params={"at": at}).json()["access"]

    rule, hours = f"/api/doors/{door.id}/rules/group/{staff['id']}", {"hours": "Tue 9-10"}
    assert "time zone" in api.put(rule, json=hours).json()["detail"]
    assert (
        api.patch("/api/calendar", json={"time_zone": "Europe/Berlin"}).json()["time_zone"] == "Europe/Berlin"
    )
    assert [api.put(rule, json=body).status_code for body in ({}, {"hours": ""}, hours)] == [422, 422, 204]
    assert access(ada) == "not_enrolled"
    for name in ("Ada", "Bo"):
        add(served.gallery, name)
    assert (access(ada), access(ada, "2030-12-24T09:00:00Z"), access(bo)) == (
        "in_hours",
        "outside_hours",
        "no_rule",
    )
    api.put(f"/api/groups/{staff['id']}/members/{bo['id']}")
    assert [each["hours"] for each in api.get(f"/api/people/{bo['id']}/rules").json()] == ["tue 09:00-10:00"]
    api.put("/api/calendar/closed-days/2030-12-24?door=gate")
    assert access(bo) == "closed_day"
    assert api.delete("/api/calendar/closed-days/2030-12-24").status_code == 404
    api.delete("/api/calendar/closed-days/2030-12-24?door=gate")
    assert access(bo) == "in_hours"
    api.delete(rule)
    assert (access(bo), api.get(f"/api/groups/{staff['id']}").json()["rules"]) == ("no_rule", [])

    first = api.get("/api/audit", params={"about": staff["id"], "limit": 1}).json()
    (lost,) = first["entries"]
    assert [first["names"][lost[key]] for key in ("subject", "target", "actor")] == ["Staff", "gate", "admin"]
    rest = api.get("/api/audit", params={"about": staff["id"], "before": first["next"]}).json()
    assert [entry["action"] for entry in [lost, *rest["entries"]]] == [
        *("access_lost", "group_joined", "access_gained", "group_joined", "group_created")
    ]


def test_only_an_admin_reads_badges_and_the_audit_or_changes_a_door(served):
    api, reader, door = served.admin, served.reader(), served.pair("side").door
    cy = api.post("/api/roster/people", json={"name": "Cy", "badge_only": True}).json()
    badge = api.post("/api/badges", json={"person_id": cy["id"], "number": "0x10"}).json()
    assert (api.get("/api/badges", params={"person_id": cy["id"]}).json(), badge["number"]) == ([badge], "16")
    assert [reader.get(path).status_code for path in ("/api/badges", "/api/audit", "/api/groups")] == [
        403,
        403,
        200,
    ]
    assert [api.delete(f"/api/badges/{badge['id']}").status_code for _ in range(2)] == [204, 404]
    changed = api.patch(f"/api/people/{cy['id']}", json={"badge_only": False, "home_assistant": True}).json()
    assert (changed["name"], changed["needs_enrolling"], changed["home_assistant"]) == ("Cy", True, True)
    settings = f"/api/doors/{door.id}/settings"
    assert reader.patch(settings, json={"mode": "face_alone"}).status_code == 403
    assert api.patch(settings, json={"cooldown_s": -1}).status_code == 422
    changed = api.patch(settings, json={"mode": "face_alone"}).json()
    assert changed.items() >= {"mode": "face_alone", "cooldown_s": 5, "alert_picture": False}.items()


def test_a_door_is_added_and_renamed_and_cameras_are_paired_at_it_and_moved(served):
    api, key = served.admin, "0a" * 32
    door = api.post("/api/doors", json={"name": "attic"}).json()
    assert api.post("/api/doors", json={"name": "Attic"}).status_code == 409
    camera = api.post("/api/cameras", json={"name": "hatch", "public_key": key, "door_id": door["id"]}).json()
    assert (camera["door"], camera["topic"], camera["inherited"]) == (
        "attic",
        "transom/doors/attic/visit",
        True,
    )
    assert api.put(f"/api/doors/{door['id']}/name", json={"name": "loft"}).json() == door | {"name": "loft"}
    move = f"/api/cameras/{camera['id']}/door"
    assert api.put(move, json={"door_id": "nowhere"}).status_code == 404
    assert api.put(move, json={"door_id": served.pair("cellar").door.id}).json()["door"] == "cellar"


def test_a_sheet_is_mapped_once_and_a_leaver_is_shut_out_by_each_means(served):
    api, door = served.admin, served.pair("dock").door
    sheet = "Wer;groups;badges;badge only;Austritt;status\nUlf;Crew;40:1;ja;30.06.2040;Aktiv\n"
    api.patch("/api/calendar", json={"time_zone": "Europe/Berlin"})
    layout = api.post("/api/roster/columns", content=sheet).json()
    assert [one["heading"] for one in layout["columns"] if one["question"]] == ["Austritt"]
    assert (layout["unknown_words"], api.post("/api/roster", content=sheet).status_code) == (["Aktiv"], 422)
    answers = {"column": ["Wer=name", "Austritt=last day"], "word": ["Aktiv=active"]}
    assert api.post("/api/roster", params=answers, content=sheet).json()["added"] == ["Ulf"]
    assert api.post("/api/roster", content=sheet).json()["changes"] == []
    (ulf,) = (one for one in api.get("/api/people").json() if one["name"] == "Ulf")
    person = f"/api/people/{ulf['id']}"
    (badge,) = api.get("/api/badges", params={"person_id": ulf["id"]}).json()

    def access():
        (found,) = api.get(f"/api/doors/{door.id}/access").json()
        assert api.get(f"{person}/access").json() == [found]
        return found["access"]

    rule, past = f"/api/doors/{door.id}/rules/person/{ulf['id']}", {"last": "2020-01-01"}
    api.put(rule, json={"hours": None, "days": past})
    assert (ulf["days"], access()) == ({"first": None, "last": "2040-06-30"}, "rule_outside_days")
    api.put(rule, json={"hours": None})
    for route, key, reason in (
        (person, "days", "outside_days"),
        (person, "pass_days", "not_enrolled"),
        (f"/api/badges/{badge['id']}", "days", "badge_needed"),
    ):
        assert api.patch(route, json={key: {"lats": "2020-01-01"}}).status_code == 422
        api.patch(route, json={key: past})
        assert access() == reason
        api.patch(route, json={key: {}})
        assert access() == "always"
    assert api.put(f"{person}/suspension", json={"reason": "on leave"}).json()["suspension"] == "on leave"
    assert access() == "suspended"
    assert (api.delete(f"{person}/suspension").json()["suspended"], access()) == (False, "always")
    left = api.delete(f"{person}/access").json()
    assert (left["groups"], left["badge_only"], left["suspended"]) == ([], False, True)
    assert api.get(f"{person}/access").json() == []
    assert badge["id"] in [one["id"] for one in api.get("/api/badges?revoked=true").json()]
