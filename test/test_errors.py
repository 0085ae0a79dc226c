from oftrack_model.errors import unknown


def test_a_misspelt_name_gets_the_nearest_or_else_all():
    assert str(unknown("class", "persn", ["car", "person"])) == "unknown class 'persn'; did you mean 'person'?"
    assert str(unknown("class", "x", iter(["car", "person"]))) == "unknown class 'x'; choose from: car, person"
