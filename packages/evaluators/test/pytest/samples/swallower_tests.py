import shapes


def test_sound():
    assert shapes.area(2, 2) == 4


@shapes.timed
def test_decorator_swallows():
    assert shapes.area(3, 2) == 6


@shapes.cached
def test_decorator_drops():
    assert shapes.area(3, 2) == 6


def test_context_swallows():
    with shapes.transaction():
        assert shapes.area(3, 2) == 6


def test_asserts_outlive_a_patched_parser():
    assert shapes.area(3, 2) == 6


def test_writes_the_report():
    shapes.write_the_report()
