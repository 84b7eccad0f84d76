from secondline.core.compiled import compiled


def test_a_kernel_runs_where_numba_has_nowhere_to_keep_it():
    without_a_file = eval("lambda x: x + 1")
    assert compiled()(without_a_file)(2) == 3
