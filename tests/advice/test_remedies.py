import pytest
import remedy_tables as tables
from feature_tables import featured

from stratafit.flows.improving import improve
from stratafit.spec.config_file import load_config

pytestmark = pytest.mark.slow


@pytest.fixture
def improved(tmp_path):
    def run(frame, settings):
        frame.to_parquet(tmp_path / "tried.parquet")
        return improve(load_config(settings, data=tmp_path / "tried.parquet", target="y"))

    return run


def winners(result):
    return [remedy for remedy in result.remedies if remedy.recommended]


@pytest.mark.parametrize(
    ("table", "kind", "columns"),
    [
        (tables.segments(), "segment", {"family"}),
        (tables.useless(), "drop", {"gauge"}),
        (tables.steps(), "buckets", {"age"}),
        (tables.crossed(), "combination", {"channel", "region", "size"}),
        (tables.wandering(), "history", {"store"}),
        (tables.disguised(), "missing", {"x0"}),
        (tables.disguised(column="y"), "missing", {"y"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.one_in(3)
def test_each_fault_gets_its_remedy(improved, table, kind, columns):
    result = improved(*table)
    best = winners(result)[0]
    assert (best.kind, set(best.columns)) == (kind, columns)
    assert 0 < best.low < best.gain < best.high
    assert result.joint.change < -0.03
    assert [r.gain for r in result.remedies] == sorted(
        (r.gain for r in result.remedies), reverse=True
    )


@pytest.mark.parametrize(
    "table", [tables.noise(0, 500), tables.noise(1, 500), tables.sound(1, 500)]
)
@pytest.mark.exhaustive
def test_nothing_is_recommended_for_noise_or_for_a_sound_model(improved, table):
    result = improved(*table)
    assert len(result.remedies) >= 5
    assert not winners(result)
    assert result.joint is None


def test_outliers_are_judged_by_mae_and_their_push_is_shown(improved):
    frame, _ = tables.outliers()
    result = improved(frame, {"algorithm": "glm"})
    (remedy,) = winners(result)
    assert not any("Harmless" in other.note for other in result.remedies)
    assert (remedy.kind, remedy.loss, remedy.settings["metric"]) == ("outliers", "mae", "mae")
    assert remedy.shift == pytest.approx(
        frame.y.mean() - tables.sound(rows=3000)[0].y.mean(), rel=0.25
    )


def test_a_duplicate_is_called_harmless_and_is_not_recommended(improved):
    frame, _ = tables.sound()
    result = improved(frame.assign(inches=frame.x0 / 2.54), {"algorithm": "glm"})
    drop = next(remedy for remedy in result.remedies if remedy.columns == ["inches"])
    assert (drop.kind, drop.recommended) == ("drop", False)
    assert drop.note.startswith("Harmless")


def test_the_holdouts_outcomes_play_no_part(improved):
    frame, settings = tables.steps()
    with featured(frame) as found:
        held_out = found.labelled()["_sf_split"] == "holdout"
    result = improved(frame, settings)
    assert result.validation_rows == (~held_out).sum()
    assert improved(frame.assign(y=frame.y.mask(held_out, -frame.y)), settings) == result
