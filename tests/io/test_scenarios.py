import pytest

from jaxgraphgen import InputError
from jaxgraphgen.io.scenarios import read_scenario


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_read_scenario_accepts_windows_encodings(file_factory, encoding):
    path = file_factory('[scale."Légal"]\r\nTrading = 1.5\r\n', "s.toml", encoding)
    assert read_scenario(path) == {"scale": {"Légal": {"Trading": 1.5}}}


@pytest.mark.parametrize(
    "line", ["Trading = 1,5", "Human Resources = 2", "Trading: 2", "Legal = 3", "x = [1,"]
)
def test_read_scenario_quotes_invalid_line(file_factory, line):
    with pytest.raises(InputError, match=r"s\.toml, line 3") as raised:
        read_scenario(file_factory(f"[scale.Legal]\nLegal = 2\n{line}\n", "s.toml"))
    assert line in str(raised.value)


def test_read_scenario_rejects_empty_file(file_factory):
    with pytest.raises(InputError, match="asks for nothing"):
        read_scenario(file_factory("# to do\n", "s.toml"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = " + "[" * 5000 + "]" * 5000, "nested too deeply"),
        ("a = " + "{a = " * 5000 + "1" + "}" * 5000, "nested too deeply"),
        ("a." * 5000 + "a = 1", "nested too deeply"),
        ("a = " + "9" * 5000, "too many digits"),
    ],
    ids=["arrays", "inline tables", "dotted key", "integer"],
)
def test_read_scenario_rejects_what_exceeds_parser_limits(file_factory, text, message):
    with pytest.raises(InputError, match=message):
        read_scenario(file_factory(text, "s.toml"))
