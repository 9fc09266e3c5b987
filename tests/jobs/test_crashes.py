from tests.support.crashes import survive_kills


def test_kills_lose_and_double_nothing(database_url):
    counts = survive_kills(database_url, n_kills=4)
    assert counts["during_a_job"]
    assert counts["succeeded"] > 4
