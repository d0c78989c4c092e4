"""Secrets that nobody declared stay out of cases, and so out of git."""

from secrets import token_hex


def test_a_saved_output_is_masked_and_the_next_task_still_reads_it_whole(shop):
    in_env, renamed, in_url = (token_hex(8) for _ in range(3))
    prints = 'echo "$PGPASSWORD $API_TOKEN postgres://app:$(cat "$T/url")@db/shop"'
    first = {"id": "t1", "command": prints, "env": {"API_TOKEN": "{{env.PLAIN}}"}}
    second = {"id": "t2", "command": 'echo "x{{tasks.t1.output}}" >"$T/read"', "depends_on": ["t1"]}
    shop.simple("q", on_enter={"workflow": "w", "save": {"report": "t1"}}).box.define("w", first, second)
    shop.box.write({shop.box.tmp / "url": in_url})
    case = shop("add", "q", "a", PGPASSWORD=in_env, PLAIN=renamed)
    assert case["documents"] == {"report": "*** *** postgres://app:***@db/shop"}
    assert shop.box.noted("read") == [f"x{in_env} {renamed} postgres://app:{in_url}@db/shop"]
    assert not any(secret in shop.box.in_git() for secret in (in_env, renamed, in_url))


def test_what_a_task_writes_with_ua_case_is_masked(shop):
    secret = token_hex(8)
    writes = """
        echo "Used $PGPASSWORD" | ua case edit "$UA_CASE" --set "note=used $PGPASSWORD" --doc report=-
        ua case suggest "$UA_CASE" done --reason "$PGPASSWORD works"
    """
    shop.simple("q", on_enter={"workflow": "w"}).box.define("w", writes)
    case = shop("add", "q", "a", PGPASSWORD=secret)
    assert case["fields"] == {"note": "used ***"}
    assert case["documents"] == {"report": "Used ***\n"}
    assert case["suggestion"]["reason"] == "*** works"
    assert secret not in shop.box.in_git()


def test_a_person_is_told_which_fields_were_masked(shop):
    secret = token_hex(8)
    fields = ["--set", f"password={secret}", "--set", f"db=postgres://app:{secret}@db", "--set", "kind=postgres"]
    added = shop.box.ua("case", "add", "p", "a", *fields, PGPASSWORD="postgres")
    assert "db, password" in added.err
    assert "{{secrets.NAME}}" in added.err
    assert shop("show", "p/a")["fields"] == {"password": "***", "db": "postgres://app:***@db", "kind": "postgres"}
    assert secret not in shop.box.in_git()
