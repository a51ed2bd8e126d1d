import httpx

from transom.processes import ServerProcess


def test_the_first_token_goes_to_a_private_file_and_never_to_a_log(tmp_path):
    with ServerProcess(tmp_path) as server:
        file = tmp_path / "first-token.txt"
        secret = file.read_text().strip()
        assert httpx.get(
            f"{server.api_url}/api/people", headers={"Authorization": f"Bearer {secret}"}
        ).is_success
    assert file.stat().st_mode & 0o077 == 0
    assert secret not in "\n".join(server.log)
