import pytest

from jaxgraphgen import InputError, read_graph


def test_encoding_option_selects_codec(file_factory):
    path = file_factory("source,target\nМаша,Петя\n", encoding="cp1251")
    assert read_graph(path, encoding="cp1251").ids.tolist() == ["Маша", "Петя"]
    with pytest.raises(InputError, match="klingon"):
        read_graph(path, encoding="klingon")


@pytest.mark.parametrize(
    ("names", "encoding"), [(["Иван", "Маша", "Петя"], "cp1251"), (["刘洋", "张伟", "王芳"], "gbk")]
)
def test_other_code_page_needs_encoding_option(file_factory, names, encoding):
    content = "source,target\n{0},{1}\n{1},{2}\n{2},{0}\n".format(*names)
    path = file_factory(content, encoding=encoding)
    with pytest.raises(InputError, match="--encoding"):
        read_graph(path)
    assert read_graph(path, encoding=encoding).ids.tolist() == names


def test_valid_utf8_wins_over_windows_1252(file_factory):
    assert read_graph(file_factory("source,target\n刘洋,王芳\n")).ids.tolist() == ["刘洋", "王芳"]


def test_encoding_option_accepts_unnatural_text(file_factory):
    path = file_factory("source,target\nÿþý¤¤,§¶±ÆØÅ\n", encoding="cp1252")
    assert set(read_graph(path, encoding="cp1252").ids) == {"ÿþý¤¤", "§¶±ÆØÅ"}
