from proxywatch.base.globs import find_files


def test_brackets_in_the_name_of_a_folder_or_file_that_exists_are_no_wildcard(tmp_path):
    (folder := tmp_path / "logs [old]").mkdir()
    (log := folder / "access[1].log").touch()
    assert find_files(folder / "*.log").paths == find_files(log).paths == [log]
    assert find_files(folder / "access[0-9].log").problems == [f"no file matches {folder}/access[0-9].log"]
